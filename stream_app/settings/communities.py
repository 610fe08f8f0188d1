from stream_app.settings.section import Section


class CommunitySettings(Section):
    pass


class AttributeSettings(Section):
    pass
