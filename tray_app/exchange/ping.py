"""The text of a keep-warm turn, by which our other parts know it again."""

PING_TEXT = "[warmtray keep-warm] This only keeps the prompt cache alive. Reply with the word ok and do nothing else."
