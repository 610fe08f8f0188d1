from stream_app.settings.section import Section


class ServiceSettings(Section):
    pass
