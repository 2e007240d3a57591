"""What the senders of keep-warm pings share with each other, and with the parts that know a ping by its text."""

PING_TEXT = "[warmtray keep-warm] This only keeps the prompt cache alive. Reply with the word ok and do nothing else."
# A clock set back by more than a ping has to spare makes a cold cache look warm.
SET_BACK_SECONDS = 15
