from stream_app.settings.section import Section


class FieldSettings(Section):
    pass
