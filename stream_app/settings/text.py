from stream_app.settings.section import Section


class TextSettings(Section):
    pass
