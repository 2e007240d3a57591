"""The audit behind `warmtray report`. `run` is the place to start reading.

transcript → steps → analysis → an Entry for each request → recording → the lasting record, in pieces
a piece → summing → its Summary, kept in the index
summaries → findings → adding_up → the Report → text, page or JSON
"""
