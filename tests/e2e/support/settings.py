"""Settings files from dictionaries, and groups of settings that many tests share."""

DEFAULTS = {"egress.allow": "127.0.0.0/8, ::1/128"}

QUICK_RETRIES = {"policy.default.base": "10ms", "policy.default.cap": "50ms"}
NO_RETRY_SOON = {"policy.default.base": "1h", "policy.default.jitter": "none"}
NO_BREAKER = {"breaker.enabled": False}


def flatten(settings):
    """Turns `{"log": {"level": "debug"}}` into `{"log.level": "debug"}`. Forms may be mixed."""
    flat = {}
    for name, value in settings.items():
        if isinstance(value, dict):
            flat.update({f"{name}.{key}": inner for key, inner in value.items()})
        else:
            flat[name] = value
    return flat


def render(settings):
    """The text of a settings file. A value of None leaves its key out."""
    sections = {}
    for name, value in flatten(settings).items():
        if value is not None:
            section, _, key = name.rpartition(".")
            text = str(value).lower() if isinstance(value, bool) else value
            sections.setdefault(section, []).append(f"{key} = {text}\n")
    return "".join(f"[{section}]\n{''.join(lines)}" for section, lines in sections.items())
