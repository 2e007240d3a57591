"""Whether a request missed the cache, and why."""

import pytest

from tests.support.values import request
from tray_app.core.events import Compacted, Doubted, Exited, ModelSwitched, Reason, Refreshed
from tray_app.core.misses import Cause, Miss, explain_miss, was_hit

T = 1_790_000_000
OTHER_MODEL = "claude-sonnet-5-6"


@pytest.mark.parametrize(("read", "expected"), [(270_000, True), (269_999, False), (0, False)])
def test_a_hit_reads_back_nine_tenths_of_what_was_cached(read, expected):
    assert was_hit(request(T), request(T + 10, read=read)) is expected


def test_nothing_is_said_where_no_cache_was_used():
    assert was_hit(request(T, write_tokens=0), request(T + 10)) is None
    assert was_hit(request(T), request(T + 10, write_tokens=0)) is None
    assert was_hit(request(T, ttl=None, model="other-vendor"), request(T + 10)) is None


@pytest.mark.parametrize(
    ("between", "cause"),
    [
        ([], Cause.UNEXPLAINED),
        ([Compacted(T + 5)], Cause.COMPACTED),
        ([Exited(T)], Cause.RESUMED),
        ([Exited(T + 5, cleared=True)], Cause.RESUMED),
        ([Doubted(T + 5, Reason.RESUMED)], Cause.RESUMED),
        ([Doubted(T + 5, Reason.SETTINGS_CHANGED)], Cause.SETTINGS_CHANGED),
        ([Doubted(T + 5, Reason.MODEL_CHANGED)], Cause.MODEL_CHANGED),
    ],
)
def test_a_miss_inside_the_ttl_takes_its_cause_from_what_the_clock_saw(between, cause):
    assert explain_miss(request(T), between, request(T + 10)).cause is cause


@pytest.mark.parametrize(
    ("earlier", "later", "cause"),
    [
        ({}, {"model": OTHER_MODEL}, Cause.MODEL_CHANGED),
        ({}, {"fast": True}, Cause.SETTINGS_CHANGED),
        ({"fast": True}, {}, Cause.UNEXPLAINED),
        ({"tools": ("ToolSearch",)}, {}, Cause.TOOLS_LOADED),
        ({"tools": ("Skill",)}, {}, Cause.SKILL_LOADED),
    ],
)
def test_the_requests_show_causes_that_the_clock_could_not_see(earlier, later, cause):
    assert explain_miss(request(T, **earlier), [], request(T + 10, **later)).cause is cause


def test_a_switch_that_the_request_does_not_bear_out_is_not_the_cause():
    assert explain_miss(request(T), [ModelSwitched(T + 5, OTHER_MODEL)], request(T + 10)).cause is Cause.UNEXPLAINED


def test_an_expiry_counts_from_the_last_renewal():
    renewed = [Refreshed(T + 200)]
    assert explain_miss(request(T, ttl=300), renewed, request(T + 499)).cause is Cause.UNEXPLAINED
    expired = explain_miss(request(T, ttl=300), renewed, request(T + 501))
    assert expired == Miss(Cause.EXPIRED, ttl_seconds=300, pause_seconds=301, is_avoidable=True)


def test_a_cache_with_no_ttl_on_record_lasts_five_minutes():
    miss = explain_miss(request(T, ttl=None), [], request(T + 301))
    assert (miss.cause, miss.ttl_seconds) == (Cause.EXPIRED, 300)


@pytest.mark.parametrize(
    ("between", "later"), [([Exited(T + 5)], {}), ([ModelSwitched(T + 5, OTHER_MODEL)], {"model": OTHER_MODEL})]
)
def test_an_expiry_with_a_resume_or_a_switch_was_unavoidable(between, later):
    miss = explain_miss(request(T), between, request(T + 4000, **later))
    assert (miss.cause, miss.is_avoidable) == (Cause.EXPIRED, False)


def test_a_resume_that_usually_hits_still_explains_a_miss_and_makes_an_expiry_unavoidable():
    previous = request(T, version="2.1.358")
    assert explain_miss(previous, [Exited(T + 5)], request(T + 10)).cause is Cause.RESUMED
    assert not explain_miss(previous, [Exited(T + 5)], request(T + 4000)).is_avoidable


def test_a_compaction_is_not_an_expiry_however_long_the_pause():
    assert explain_miss(request(T), [Compacted(T + 9000)], request(T + 9001)).cause is Cause.COMPACTED
