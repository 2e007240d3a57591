"""The text of a keep-warm turn, by which our other parts know it again."""

PING_MARK = "[warmtray keep-warm]"
PING_TEXT = f"{PING_MARK} This only keeps the prompt cache alive. Reply with the single word ok and do nothing else."
