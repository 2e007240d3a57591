"""Notifications through macOS's notification centre, which serves only a process inside a signed app bundle.

The centre may be called from any thread, and answers on threads of its own.
"""

import queue
import time
import uuid
from collections.abc import Callable
from typing import Any

import Foundation
import objc
import UserNotifications as UN
from PyObjCTools import AppHelper

from tray_app.notify.macos import ScriptNotifier
from tray_app.notify.notifier import SUBJECT, TEST_NOTIFICATION, TEST_SUBJECT, Abilities, ChannelError, Notification
from tray_app.present.actions import Action
from tray_app.present.findings import Finding

_SETTINGS = "System Settings, Notifications, warmtray"
_ANSWER_SECONDS = 5
_LOOKS_FOR_THE_TEST = 20
_PAUSE_SECONDS = 0.1


class WarmtrayNotificationDelegate(Foundation.NSObject):  # type: ignore[misc]
    """PyObjC makes a selector of each method, with a colon for each underscore."""

    clicked: Callable[[str, str], None]

    def userNotificationCenter_didReceiveNotificationResponse_withCompletionHandler_(
        self, centre: Any, response: Any, done: Callable[[], None]
    ) -> None:
        self.clicked(response.notification().request().identifier(), response.actionIdentifier())
        done()

    def userNotificationCenter_willPresentNotification_withCompletionHandler_(
        self, centre: Any, notification: Any, present: Callable[[int], None]
    ) -> None:
        # After a click on one of ours we may be the active app, whose notifications are hidden unless it asks.
        present(UN.UNNotificationPresentationOptionBanner | UN.UNNotificationPresentationOptionList)


class CentreNotifier:
    """Until macOS has given its permission it uses osascript. Once the user has said no, it shows nothing."""

    abilities = Abilities(click=True, buttons=True, withdrawal=True)

    def __init__(self) -> None:
        self._centre = UN.UNUserNotificationCenter.currentNotificationCenter()
        self._delegate: Any = None
        self._run_id = uuid.uuid4().hex  # keys start again with each run, and a notification can outlive its run
        self._shown: dict[str, Notification] = {}  # by the centre's identifier
        self._is_seen = False

    def start(self, post: Callable[[Action], None]) -> None:
        """For the tray, before its loop runs. `doctor` must neither take the tray's clicks nor clear its warnings."""

        def clicked(identifier: str, choice: str) -> None:
            notification = self._shown.get(identifier)
            if notification and (action := _action_for(notification, choice)):
                post(action)

        def answered(is_granted: bool, error: Any) -> None:  # noqa: FBT001
            self._centre.getNotificationSettingsWithCompletionHandler_(self._note)

        self._delegate = WarmtrayNotificationDelegate.alloc().init()  # the centre does not keep it alive
        self._delegate.clicked = clicked
        self._centre.setDelegate_(self._delegate)
        self._centre.removeAllDeliveredNotifications()
        # Asked now, so that the first warning is not lost to the question.
        self._centre.requestAuthorizationWithOptions_completionHandler_(UN.UNAuthorizationOptionAlert, answered)

    def has_desktop(self) -> bool:
        return self._is_seen

    def show(self, notification: Notification) -> None:
        with objc.autorelease_pool():  # a thread of Python's has none
            settings = self._settings()
            self._note(settings)
            # The centre takes a notification that it may not show without a word.
            if settings.authorizationStatus() == UN.UNAuthorizationStatusDenied:
                raise ChannelError(f"they are switched off in {_SETTINGS}")
            if not _is_allowed(settings) or not self._add(notification):
                self._is_seen = False
                ScriptNotifier().show(notification)

    def withdraw(self, key: int) -> None:
        identifier = self._identifier(key)
        if self._shown.pop(identifier, None):
            with objc.autorelease_pool():
                self._centre.removeDeliveredNotificationsWithIdentifiers_([identifier])

    def diagnose(self) -> Finding:
        settings = self._settings()
        if settings.authorizationStatus() == UN.UNAuthorizationStatusDenied:
            return Finding(SUBJECT, "not allowed", f"Allow them in {_SETTINGS}.")
        if not _is_allowed(settings):
            fix = f"Start the tray and answer macOS's question, or allow them in {_SETTINGS}."
            return Finding(SUBJECT, "not allowed yet, so they go through osascript", fix)
        choose_alerts = f"Choose Alerts (also called Persistent) in {_SETTINGS}."
        if settings.alertStyle() == UN.UNAlertStyleNone:
            return Finding(SUBJECT, "allowed, but with the style None", choose_alerts)
        if settings.alertStyle() == UN.UNAlertStyleBanner:
            return Finding(SUBJECT, "allowed, as banners, which go after a few seconds", choose_alerts, optional=True)
        return Finding(SUBJECT, "allowed, as alerts, which stay")

    def send_test(self) -> Finding:
        if not self._add(TEST_NOTIFICATION):
            raise ChannelError("the notification centre refused it")
        for _ in range(_LOOKS_FOR_THE_TEST):
            delivered = _answer_of(self._centre.getDeliveredNotificationsWithCompletionHandler_)
            if self._identifier(TEST_NOTIFICATION.key) in [one.request().identifier() for one in delivered]:
                return Finding(TEST_SUBJECT, "delivered to the notification centre; if you saw none, a Focus is on")
            time.sleep(_PAUSE_SECONDS)
        raise ChannelError("the notification centre took it, and does not list it")

    def _add(self, notification: Notification) -> bool:
        """Returns whether the centre took it."""
        identifier = self._identifier(notification.key)
        self._shown[identifier] = notification
        content = UN.UNMutableNotificationContent.alloc().init()  # with no sound: those are ours to play
        content.setTitle_(notification.message.title)
        content.setBody_(notification.message.body)
        if notification.buttons:
            self._register_buttons()
            content.setCategoryIdentifier_(identifier)
        request = UN.UNNotificationRequest.requestWithIdentifier_content_trigger_(identifier, content, None)
        error = _answer_of(lambda done: self._centre.addNotificationRequest_withCompletionHandler_(request, done))
        if error is not None:
            self._shown.pop(identifier, None)
            return False
        AppHelper.callLater(notification.seconds, self.withdraw, notification.key)  # the centre has no expiry
        return True

    def _register_buttons(self) -> None:
        """Buttons belong to a category, and ours name prices, so each notification has its own."""
        shown = self._shown.copy()  # another thread may withdraw one meanwhile
        categories = [_category(identifier, one) for identifier, one in shown.items() if one.buttons]
        self._centre.setNotificationCategories_(Foundation.NSSet.setWithArray_(categories))  # it replaces them all
        _answer_of(self._centre.getNotificationCategoriesWithCompletionHandler_)  # waits until they are known

    def _settings(self) -> Any:
        return _answer_of(self._centre.getNotificationSettingsWithCompletionHandler_)

    def _note(self, settings: Any) -> None:
        self._is_seen = _is_allowed(settings) and settings.alertStyle() != UN.UNAlertStyleNone

    def _identifier(self, key: int) -> str:
        return f"{self._run_id}-{key}"


def _is_allowed(settings: Any) -> bool:
    return bool(settings.authorizationStatus() == UN.UNAuthorizationStatusAuthorized)


def _category(identifier: str, notification: Notification) -> Any:
    buttons = [
        UN.UNNotificationAction.actionWithIdentifier_title_options_(
            offer.key, offer.label, UN.UNNotificationActionOptionNone
        )
        for offer in notification.buttons
    ]
    return UN.UNNotificationCategory.categoryWithIdentifier_actions_intentIdentifiers_options_(
        identifier, buttons, [], UN.UNNotificationCategoryOptionNone
    )


def _action_for(notification: Notification, choice: str) -> Action | None:
    if choice == UN.UNNotificationDefaultActionIdentifier:
        return notification.click
    return next((offer.action for offer in notification.buttons if offer.key == choice), None)


def _answer_of(ask: Callable[[Callable[[Any], None]], None]) -> Any:
    """Calls a method that answers through a handler, and waits for the answer."""
    answers: queue.SimpleQueue[Any] = queue.SimpleQueue()

    def handler(answer: Any) -> None:  # PyObjC counts a handler's arguments, and `put` has more
        answers.put(answer)

    ask(handler)
    try:
        return answers.get(timeout=_ANSWER_SECONDS)
    except queue.Empty:
        raise ChannelError("the notification centre does not answer") from None
