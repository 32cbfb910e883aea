"""The live page says how fresh its answers are, and what is wrong."""

import time

from playwright.sync_api import expect

from fadecast.errors import BrokerError
from fadecast.streams.kafka.follow import TopicChangedError
from fadecast.view.pulse import Pulse
from tests.view.browser import serving
from tests.view.messages import alert, forecast
from tests.view.using import chart, choose, fact, listed, panel


def test_the_page_says_what_is_wrong_and_recovers_by_itself(page):
    with serving(BrokerError("cannot reach Kafka at nowhere:9092")) as (url, publish):
        page.goto(url)
        expect(page.get_by_role("alert")).to_contain_text("cannot reach Kafka at nowhere:9092")
        expect(page.get_by_text("Waiting for Kafka")).to_be_visible()
        publish([alert("a"), alert("a", state="cleared")])
        expect(page.get_by_text("Reading the topics")).to_be_visible()
        publish([])
        expect(page.locator("#nothing")).to_contain_text("fadecast send readings")
        publish([forecast("a"), ("forecasts", b"b", b"\xff")])
        listed(page).to_have_text(["a"])
        expect(page.get_by_role("alert")).to_contain_text("could not be read")
        publish(BrokerError("gone"))
        expect(page.get_by_role("alert")).to_contain_text("gone. What you see may be out of date.")
        listed(page).to_have_text(["a"])
    expect(page.get_by_role("alert")).to_contain_text("fadecast view does not answer")


def test_the_page_is_live_only_while_the_daemon_runs_and_drops_what_deleted_topics_held(page):
    pulse = Pulse(tick_seconds=600)
    pulse.hear(int(1000 * (time.time() - 3.5 * 3600)), is_answer=True)
    with serving([forecast("a"), alert("a")], [], pulse=pulse) as (url, publish):
        page.goto(url)
        expect(page.get_by_role("status")).to_have_text("● Daemon stopped")
        expect(page.get_by_role("alert")).to_contain_text("The daemon is not running")
        expect(page.locator("#freshness")).to_have_text("Newest answer 3 h ago")
        pulse.hear(int(1000 * time.time()), is_answer=False)
        expect(page.get_by_role("status")).to_have_text("● Live")
        expect(page.get_by_role("alert")).to_be_hidden()

        publish(TopicChangedError("the topic was deleted"))
        expect(page.locator("#rows")).to_be_hidden()
        expect(page.locator("#tabs a")).to_have_count(0)
        publish([forecast("b")])
        publish([])
        listed(page).to_have_text(["b"])
        expect(page.locator("#tabs a", has_text="Alerts")).to_have_text("Alerts0")


def test_offline_a_click_shows_what_is_known_and_the_rest_comes_by_itself(page, live):
    with live([forecast("a", remaining=1000), forecast("b", output=0.83)]):
        chart(page, "Readings")
        page.context.set_offline(True)
        expect(page.get_by_role("status")).to_have_text("● Offline")
        choose(page, "b")
        fact(page, "Output").to_have_text("83.0%")
        panel(page).to_contain_text("This is what the page last heard")
        expect(page.locator("body")).not_to_contain_text("Failed to fetch")
        page.context.set_offline(False)
        fact(page, "Output").to_contain_text("Threshold 70%")
        assert chart(page, "Readings")["Readings"]["y"] == [0.83]
