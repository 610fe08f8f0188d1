from stream_app.settings.section import Section


class LogSettings(Section):
    pass
