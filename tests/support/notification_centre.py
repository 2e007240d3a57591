"""Stands in for the UserNotifications framework. Each name in mixed case is one from Apple's headers."""

import inspect
import threading
import types

CONSTANTS = {
    "UNAlertStyleAlert": 2,
    "UNAlertStyleBanner": 1,
    "UNAlertStyleNone": 0,
    "UNAuthorizationOptionAlert": 4,
    "UNAuthorizationStatusAuthorized": 2,
    "UNAuthorizationStatusDenied": 1,
    "UNAuthorizationStatusNotDetermined": 0,
    "UNNotificationActionOptionNone": 0,
    "UNNotificationCategoryOptionNone": 0,
    "UNNotificationDefaultActionIdentifier": "com.apple.UNNotificationDefaultActionIdentifier",
    "UNNotificationDismissActionIdentifier": "com.apple.UNNotificationDismissActionIdentifier",
    "UNNotificationPresentationOptionBanner": 16,
    "UNNotificationPresentationOptionList": 8,
}


def _answer(handler, *arguments):
    """On another thread, and only to a handler with just these parameters, as PyObjC demands."""
    assert len(inspect.signature(handler).parameters) == len(arguments)
    thread = threading.Thread(target=handler, args=arguments)
    thread.start()
    thread.join()


class UNMutableNotificationContent:
    category = None

    @classmethod
    def alloc(cls):
        return cls()

    def init(self):
        return self

    def setTitle_(self, title):
        self.heading = title

    def setBody_(self, body):
        self.text = body

    def setCategoryIdentifier_(self, identifier):
        self.category = identifier


class UNNotificationRequest:
    @classmethod
    def requestWithIdentifier_content_trigger_(cls, identifier, content, trigger):
        request = cls()
        request.name, request.shows = identifier, content
        return request

    def identifier(self):
        return self.name


class UNNotification:
    def __init__(self, request):
        self.asked = request

    def request(self):
        return self.asked


class UNNotificationResponse:
    def __init__(self, notification, choice):
        self._notification, self._choice = notification, choice

    def notification(self):
        return self._notification

    def actionIdentifier(self):
        return self._choice


class UNNotificationAction:
    @staticmethod
    def actionWithIdentifier_title_options_(identifier, title, options):
        return title, identifier


class UNNotificationCategory:
    @staticmethod
    def categoryWithIdentifier_actions_intentIdentifiers_options_(identifier, actions, intents, options):
        return identifier, tuple(actions)


class UNNotificationSettings:
    status = CONSTANTS["UNAuthorizationStatusAuthorized"]
    style = CONSTANTS["UNAlertStyleAlert"]

    def authorizationStatus(self):
        return self.status

    def alertStyle(self):
        return self.style


class UNUserNotificationCenter:
    def __init__(self):
        self.settings = UNNotificationSettings()
        self.delivered = {}
        self.error = None
        self.times_asked = 0
        self._categories = {}

    def currentNotificationCenter(self):
        return self

    def setDelegate_(self, delegate):
        self._delegate = delegate

    def requestAuthorizationWithOptions_completionHandler_(self, options, handler):
        self.times_asked += 1
        _answer(handler, self._is_allowed(), None)

    def getNotificationSettingsWithCompletionHandler_(self, handler):
        _answer(handler, self.settings)

    def setNotificationCategories_(self, categories):
        assert isinstance(categories, set)
        self._categories = dict(categories)

    def getNotificationCategoriesWithCompletionHandler_(self, handler):
        _answer(handler, set(self._categories.items()))

    def addNotificationRequest_withCompletionHandler_(self, request, handler):
        if self._is_allowed() and not self.error:  # without permission it reports no error
            self.delivered[request.name] = UNNotification(request)
        _answer(handler, self.error)

    def getDeliveredNotificationsWithCompletionHandler_(self, handler):
        _answer(handler, list(self.delivered.values()))

    def removeDeliveredNotificationsWithIdentifiers_(self, identifiers):
        for identifier in identifiers:
            self.delivered.pop(identifier, None)

    def removeAllDeliveredNotifications(self):
        self.delivered.clear()

    def on_screen(self):
        return {one.asked.shows.heading: one for one in self.delivered.values()}

    def buttons_of(self, notification):
        """The identifier of each, by its title."""
        return dict(self._categories.get(notification.asked.shows.category, ()))

    def user_chooses(self, notification, choice):
        done = []
        response = UNNotificationResponse(notification, choice)
        self._delegate.userNotificationCenter_didReceiveNotificationResponse_withCompletionHandler_(
            self, response, lambda: done.append(True)
        )
        assert done == [True]

    def options_while_active(self, notification):
        options = []
        self._delegate.userNotificationCenter_willPresentNotification_withCompletionHandler_(
            self, notification, options.append
        )
        return options

    def _is_allowed(self):
        return self.settings.status == CONSTANTS["UNAuthorizationStatusAuthorized"]


def user_notifications():
    classes = (UNMutableNotificationContent, UNNotificationAction, UNNotificationCategory, UNNotificationRequest)
    by_name = {kind.__name__: kind for kind in classes}
    return types.SimpleNamespace(**CONSTANTS, **by_name, UNUserNotificationCenter=UNUserNotificationCenter())
