from tray_app.cli.demo_sessions import DEMO, write_sample
from tray_app.core.alerts import Circumstances, due_alerts
from tray_app.present.messages import compose

T = 1_790_000_000


def test_the_demos_warning_comes_after_a_few_seconds_and_names_a_cost(claude):
    def warnings(now):
        due = due_alerts(claude.view(now), {}, Circumstances(now, T, has_desktop=True))
        return [compose([alert], now) for alert in due.alerts if alert.channel == "desktop"]

    for sample in DEMO:
        write_sample(str(claude.path), sample, T)
    assert warnings(T + 5) == []
    (warning,) = warnings(T + 15)
    assert warning.title.startswith("Search ranking") and "costs $1.50 more" in warning.body
