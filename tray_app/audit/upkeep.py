"""The first half of every audit: brings the record and the daily log up to date."""

import time
from collections.abc import Callable, Iterable
from datetime import date

from tray_app.audit.daily import DailyLog
from tray_app.audit.index import Index, Options
from tray_app.audit.opening import with_index
from tray_app.storage.config import Config
from tray_app.storage.names import DAILY_LOG
from tray_app.storage.paths import Paths

Warn = Callable[[Iterable[str]], None]


def no_warnings(problems: Iterable[str]) -> None:
    pass


class Upkeep:
    """One run over the transcripts of some Claude folders."""

    def __init__(self, paths: Paths, options: Options, warn: Warn = no_warnings) -> None:
        self.config = Config(paths.config)
        self.claude_dirs = paths.all_claude_dirs(self.config.settings.claude_dirs)
        # Taken before any reading, so that a day that ends during the run is not logged without its last requests.
        self.today = date.fromtimestamp(time.time())
        self._paths = paths
        self._options = options
        self._warn = warn

    def run[T](self, use: Callable[[Index, DailyLog | None], T]) -> T:
        """What `use` makes of the two, while they are locked. There is no log if it cannot be read."""
        return with_index(self._paths, self.config, lambda index: use(index, self._update(index)), self._warn)

    def _update(self, index: Index) -> DailyLog | None:
        index.update(self.claude_dirs, self._options)
        index.commit()
        log = None
        try:
            log = DailyLog(self._paths.state(DAILY_LOG), index)
            # A line is for good, so it waits for the user's own prices and wake prefixes.
            if self.config.is_applied and index.record.is_on_disk:
                log.add_finished_days(self.today)
        except OSError as error:
            self._warn([f"cannot keep the daily log: {error}"])
        return log
