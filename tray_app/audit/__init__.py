"""The audit behind `warmtray report`. `run` is the place to start reading.

transcript → steps → analysis → a Summary for each file, kept in the index
summaries → findings → adding_up → the Report → text, page or JSON
"""
