"""Errors that are the user's to mend. The command line prints them as one line, with no trace."""


class ServiceError(Exception):
    """The work failed, for the reason that the message gives. Exit status 1."""


class UsageError(ServiceError):
    """The call or a setting is wrong. Exit status 2."""
