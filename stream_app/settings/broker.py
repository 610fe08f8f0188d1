from stream_app.settings.section import Section


class BrokerSettings(Section):
    pass


class TopicSettings(Section):
    pass
