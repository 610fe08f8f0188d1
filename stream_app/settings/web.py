from stream_app.settings.section import Section


class WebSettings(Section):
    pass
