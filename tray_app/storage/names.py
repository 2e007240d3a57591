"""The names of our own files, by folder. A new one needs its place in `install/own_files.py` too."""

# State
MUTES = "mutes.json"
HOLDS = "holds.json"
LEDGER = "warming.json"
RECORD = "record.sqlite"
DAILY_LOG = "daily.jsonl"
INSTALLED = "install.json"
UNINSTALLED = "uninstalled.json"
SENT_ALERTS = "sent-alerts.json"
TODAY = "today.json"
TRAY_LOCK = "tray.lock"
TRAY_PID = "tray.pid"
TRAY_ICON = "tray.icon.json"
# Cache
INDEX = "index-{}.sqlite"  # eight hex digits, which stand for the record that it goes with
REPORT = "report.html"
# Log
LOG = "warmtray.log"
STDERR_LOG = "warmtray.stderr.log"  # what launchd catches
PROXY_LOGS = "proxy"
