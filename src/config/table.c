/* The table of settings. Constant data. */
#include "table.h"

#include "hookline/base/clock.h"
#include "hookline/base/mem.h"
#include "hookline/config/settings.h"
#include "hookline/model/database_url.h"
#include "hookline/model/event.h"
#include "text_checks.h"

#define KIB 1024.0
#define MIB (1024 * KIB)
#define TIB (MIB * MIB)
#define MANY 1e12
#define AGES_MS (36500 * DAY_MS)

#define ROW(holder, part, name, kind, field)                                                       \
    .section = SECTION_##part, .key = (name), .type = VALUE_##kind,                                \
    .offset = offsetof(holder, field)
#define GLOBAL(part, name, kind, field) ROW(struct settings, part, name, kind, field)
#define POLICY(name, kind, field) ROW(struct retry_policy, POLICY, name, kind, field)
#define SCHEME(name, kind, field) ROW(struct scheme, SCHEME, name, kind, field)
#define RANGE(from, to) .low = (from), .high = (to)
#define ONE_OF(...) .choices = ((const char *const[]){__VA_ARGS__, NULL})

/* clang-format off */
const struct section table_sections[SECTION_COUNT] = {
    [SECTION_SERVER] = {.word = "server",
     .note = "Listening beyond loopback needs a token."},
    [SECTION_STORE] = {.word = "store",
     .note = "For PostgreSQL, db is a URL such as postgresql://hookline@db.example.com/hookline. "
             "Put a URL with a password in a file of its own, and name that in db_file."},
    [SECTION_INTAKE] = {.word = "intake"},
    [SECTION_DELIVERY] = {.word = "delivery"},
    [SECTION_TENANTS] = {.word = "tenants"},
    [SECTION_PORTAL] = {.word = "portal",
     .note = "The pages on which a tenant's people manage their own endpoints. From tls_cert on, the "
             "keys concern only the listener of this section."},
    [SECTION_POLICY] = {.word = "policy", .check_name = check_name,
     .note = "Every other policy starts from this one: add [policy.NAME] with the keys that "
             "differ. Two more are built in: brief (7 attempts) and lenient (also retries 3xx "
             "and 4xx, but 410 only with the scheme svix)."},
    [SECTION_BREAKER] = {.word = "breaker"},
    [SECTION_HEALTH] = {.word = "health"},
    [SECTION_SIGNING] = {.word = "signing",
     .note = "The built-in schemes are standard, hex, github, stripe, ed25519 and svix."},
    [SECTION_SCHEME] = {.word = "scheme", .check_name = check_name,
     .note = "A signature format of your own, to name in schemes. It needs header and signed."},
    [SECTION_ENDPOINT] = {.word = "endpoint", .check_name = endpoint_check_id,
     .note = "A registered endpoint. It needs url. Give PEM text as a file, as in "
             "ca_pem_file = ca.pem."},
    [SECTION_EGRESS] = {.word = "egress",
     .note = "Addresses that are not globally routable are refused unless allow covers them. "
             "Both lists take CIDR ranges, addresses, host names, and patterns such as "
             "*.example.com."},
    [SECTION_RETENTION] = {.word = "retention"},
    [SECTION_ALERTS] = {.word = "alerts"},
    [SECTION_TRACING] = {.word = "tracing"},
    [SECTION_LOG] = {.word = "log"},
};

/* All but those of [endpoint.ID], which follow from the table of an endpoint's fields. */
static const struct setting own_settings[] = {
    {GLOBAL(SERVER, "listen", TEXT, server.listen), .initial = "127.0.0.1:8470",
     .flags = SETTING_FIXED | SETTING_REQUIRED, .check = check_listen,
     .help = "Where the API listens: `HOST:PORT` or `unix:PATH`"},
    {GLOBAL(SERVER, "send_token", TEXT, server.send_token), .flags = SETTING_SECRET,
     .check = check_token, .help = "The bearer token that may post events"},
    {GLOBAL(SERVER, "read_token", TEXT, server.read_token), .flags = SETTING_SECRET,
     .check = check_token, .help = "The bearer token that may read all but secrets"},
    {GLOBAL(SERVER, "admin_token", TEXT, server.admin_token), .flags = SETTING_SECRET,
     .check = check_token, .help = "The bearer token that may do everything"},
    {GLOBAL(SERVER, "tls_cert", TEXT, server.tls_cert), .flags = SETTING_FIXED | SETTING_PATH,
     .check = check_readable, .help = "A PEM file with the listener's certificate chain"},
    {GLOBAL(SERVER, "tls_key", TEXT, server.tls_key), .flags = SETTING_FIXED | SETTING_PATH,
     .check = check_readable, .help = "A PEM file with the listener's private key"},
    {GLOBAL(SERVER, "shutdown_grace", DURATION, server.shutdown_grace_ms), .initial = "20s",
     RANGE(0, HOUR_MS), .help = "How long a shutdown waits for attempts under way"},
    {GLOBAL(SERVER, "max_connections", INTEGER, server.max_connections), .initial = "4096",
     RANGE(1, 1e6), .flags = SETTING_FIXED, .help = "The most API connections open at once"},

    {GLOBAL(STORE, "db", TEXT, store.db), .initial = "hookline.db",
     .flags = SETTING_FIXED | SETTING_REQUIRED | SETTING_DATABASE, .check = database_url_check,
     .help = "A SQLite file, or a `postgresql://` URL. A relative path starts at "
             "`$STATE_DIRECTORY` if that is set"},
    {GLOBAL(STORE, "key_file", TEXT, store.key_file), .flags = SETTING_FIXED | SETTING_PATH,
     .check = check_key_file, .help = "A file of 32 random bytes that encrypts stored secrets"},
    {GLOBAL(STORE, "previous_key_file", TEXT, store.previous_key_file),
     .flags = SETTING_FIXED | SETTING_PATH, .check = check_key_file,
     .help = "The old key, for the one start that changes `key_file`"},
    {GLOBAL(STORE, "min_free_disk", SIZE, store.min_free_disk_bytes), .initial = "256MiB",
     RANGE(0, 1024 * TIB), .help = "With less free space than this, new events get 503"},
    {GLOBAL(STORE, "lease", DURATION, store.lease_ms), .initial = "15s",
     RANGE(SECOND_MS, 10 * MINUTE_MS), .flags = SETTING_FIXED,
     .help = "On PostgreSQL, how soon the other nodes take over from one that is lost"},

    {GLOBAL(INTAKE, "max_payload", SIZE, intake.max_payload_bytes), .initial = "1MiB",
     RANGE(1, 256 * MIB), .help = "The largest payload of one event"},
    {GLOBAL(INTAKE, "max_batch", SIZE, intake.max_batch_bytes), .initial = "16MiB",
     RANGE(1, 1024 * MIB), .help = "The largest request body of a batch"},
    {GLOBAL(INTAKE, "max_backlog", INTEGER, intake.max_backlog), .initial = "10000000",
     RANGE(1, MANY),
     .help = "With this many deliveries pending, new events get 503. Up to a tenth more are "
             "taken from tenants that have less than a tenth of it"},
    {GLOBAL(INTAKE, "max_endpoint_backlog", INTEGER, intake.max_endpoint_backlog),
     .initial = "1000000", RANGE(1, MANY), .help = "The most deliveries pending for one endpoint"},
    {GLOBAL(INTAKE, "idempotency_window", DURATION, intake.idempotency_window_ms), .initial = "24h",
     RANGE(1, AGES_MS), .help = "How long an idempotency key is remembered"},
    {GLOBAL(INTAKE, "endpoint_by", CHOICE, intake.endpoint_by), .initial = "path",
     ONE_OF("path", "origin"), .help = "How much of an event's URL names its implicit endpoint"},

    {GLOBAL(DELIVERY, "timeout", DURATION, delivery.timeout_ms), .initial = "15s",
     RANGE(1, HOUR_MS), .help = "The longest that one attempt may take"},
    {GLOBAL(DELIVERY, "connect_timeout", DURATION, delivery.connect_timeout_ms), .initial = "5s",
     RANGE(1, HOUR_MS), .help = "The part of it allowed for DNS, connecting and the TLS handshake"},
    {GLOBAL(DELIVERY, "concurrency", INTEGER, delivery.concurrency), .initial = "4096",
     RANGE(1, 1e5), .help = "The most attempts under way in all"},
    {GLOBAL(DELIVERY, "bytes_in_flight", SIZE, delivery.bytes_in_flight), .initial = "128MiB",
     RANGE(MIB, 1024 * 1024.0 * MIB), .help = "The most that the payloads of those attempts may add up to"},
    {GLOBAL(DELIVERY, "rate", RATE, delivery.rate), .initial = "0", RANGE(0, 1e6),
     .help = "The most attempts a second in all; 0 is no limit"},
    {GLOBAL(DELIVERY, "endpoint_concurrency", INTEGER, delivery.endpoint_concurrency),
     .initial = "10", RANGE(1, 1e5), .help = "The most attempts under way to one endpoint"},
    {GLOBAL(DELIVERY, "endpoint_rate", RATE, delivery.endpoint_rate), .initial = "0", RANGE(0, 1e6),
     .help = "The most attempts a second to one endpoint; 0 is no limit"},
    {GLOBAL(DELIVERY, "host_concurrency", INTEGER, delivery.host_concurrency), .initial = "128",
     RANGE(1, 1e5), .help = "The most attempts under way to one host and port"},
    {GLOBAL(DELIVERY, "host_rate", RATE, delivery.host_rate), .initial = "0", RANGE(0, 1e6),
     .help = "The most attempts a second to one host and port; 0 is no limit"},
    {GLOBAL(DELIVERY, "ca_file", TEXT, delivery.ca_file), .flags = SETTING_PATH,
     .check = check_readable, .help = "A PEM file of authorities to trust in place of the system's"},
    {GLOBAL(DELIVERY, "threads", INTEGER, delivery.threads), .initial = "0", RANGE(0, 256),
     .flags = SETTING_FIXED, .help = "The threads that sign and send; 0 is one for each core"},
    {GLOBAL(DELIVERY, "idle_connections", INTEGER, delivery.idle_connections), .initial = "8192",
     RANGE(1, 1e5), .flags = SETTING_FIXED, .help = "The most connections kept open for later attempts"},
    {GLOBAL(DELIVERY, "cached_hosts", INTEGER, delivery.cached_hosts), .initial = "16384",
     RANGE(1, 1e6), .flags = SETTING_FIXED, .help = "The most hosts whose address and TLS session are kept"},

    {GLOBAL(TENANTS, "concurrency", INTEGER, tenants.concurrency), .initial = "0", RANGE(0, 1e5),
     .help = "The most attempts under way for one tenant; 0 is no limit"},
    {GLOBAL(TENANTS, "rate", RATE, tenants.rate), .initial = "0", RANGE(0, 1e6),
     .help = "The most attempts a second for one tenant; 0 is no limit"},
    {GLOBAL(TENANTS, "max_backlog", INTEGER, tenants.max_backlog), .initial = "0", RANGE(0, 1e9),
     .help = "With this many deliveries pending, a tenant's events get 503; 0 is no limit"},
    {GLOBAL(TENANTS, "max_endpoints", INTEGER, tenants.max_endpoints), .initial = "0",
     RANGE(0, 1e9), .help = "The most endpoints that one tenant may register; 0 is no limit"},

    {GLOBAL(PORTAL, "listen", TEXT, portal.listen), .flags = SETTING_FIXED, .check = check_listen,
     .help = "A second listener, for the internet, which takes only tenants' tokens"},
    {GLOBAL(PORTAL, "url", TEXT, portal.url), .check = check_portal_url,
     .help = "The address that customers see, which may have a path prefix"},
    {GLOBAL(PORTAL, "name", TEXT, portal.name), .flags = SETTING_PROSE,
     .help = "Your product's name, which the pages show"},
    {GLOBAL(PORTAL, "logo_file", TEXT, portal.logo_file), .flags = SETTING_PATH,
     .check = check_logo, .help = "Its logo: an SVG, PNG, JPEG or WebP file of up to 256 KiB"},
    {GLOBAL(PORTAL, "color", TEXT, portal.color), .flags = SETTING_PROSE, .check = check_color,
     .help = "The colour of buttons and links, in hex"},
    {GLOBAL(PORTAL, "frame_ancestors", TEXT, portal.frame_ancestors),
     .check = check_frame_ancestors, .help = "The origins that may show the portal in an iframe"},
    {GLOBAL(PORTAL, "max_endpoints", INTEGER, portal.max_endpoints), .initial = "100",
     RANGE(0, 1e9), .help = "The most that a customer may have, unless the tenant has a limit; 0 is none"},
    {GLOBAL(PORTAL, "tls_cert", TEXT, portal.tls_cert), .flags = SETTING_FIXED | SETTING_PATH,
     .check = check_readable, .help = "A PEM file with this listener's certificate chain"},
    {GLOBAL(PORTAL, "tls_key", TEXT, portal.tls_key), .flags = SETTING_FIXED | SETTING_PATH,
     .check = check_readable, .help = "A PEM file with this listener's private key"},
    {GLOBAL(PORTAL, "max_connections", INTEGER, portal.max_connections), .initial = "1024",
     RANGE(1, 1e6), .flags = SETTING_FIXED, .help = "The most connections open at once"},
    {GLOBAL(PORTAL, "address_connections", INTEGER, portal.address_connections), .initial = "128",
     RANGE(0, 1e6), .flags = SETTING_FIXED,
     .help = "The most from one address; 0 is no limit, which suits a reverse proxy"},
    {GLOBAL(PORTAL, "timeout", DURATION, portal.timeout_ms), .initial = "20s",
     RANGE(100, HOUR_MS), .flags = SETTING_FIXED,
     .help = "How long a client may idle, or take to send a request or to read an answer"},
    {GLOBAL(PORTAL, "rate", RATE, portal.rate), .initial = "30", RANGE(0, 1e6),
     .help = "The most requests a second with one token; 0 is no limit"},
    {GLOBAL(PORTAL, "max_body", SIZE, portal.max_body_bytes), .initial = "256KiB",
     RANGE(KIB, 16 * MIB), .help = "The largest request body"},

    {POLICY("strategy", CHOICE, strategy), .initial = "exponential",
     ONE_OF("exponential", "linear", "constant"), .help = "How the delay between attempts grows"},
    {POLICY("base", DURATION, base_ms), .initial = "1s", RANGE(1, 365 * DAY_MS),
     .help = "The delay after the first attempt"},
    {POLICY("multiplier", DECIMAL, multiplier), .initial = "2", RANGE(1, 1000),
     .help = "The factor by which an exponential delay grows"},
    {POLICY("cap", DURATION, cap_ms), .initial = "1h", RANGE(1, 365 * DAY_MS),
     .help = "The longest delay that the strategy gives"},
    {POLICY("jitter", CHOICE, jitter), .initial = "full",
     ONE_OF("full", "equal", "decorrelated", "none"), .help = "How each delay is randomised"},
    {POLICY("schedule", SCHEDULE, schedule),
     .help = "A list of delays to use in place of the strategy"},
    {POLICY("max_attempts", INTEGER, max_attempts), .initial = "200", RANGE(1, 1e6),
     .help = "After this many attempts a delivery is dead"},
    {POLICY("max_age", DURATION, max_age_ms), .initial = "72h", RANGE(1, AGES_MS),
     .help = "At this age a delivery is dead"},
    {POLICY("tls_attempts", INTEGER, tls_attempts), .initial = "3", RANGE(1, 1e6),
     .help = "After this many TLS failures in a row a delivery is dead"},
    {POLICY("tls_delay", DURATION, tls_delay_ms), .initial = "10m", RANGE(0, 365 * DAY_MS),
     .help = "The delay before the last of those attempts"},
    {POLICY("throttle_factor", DECIMAL, throttle_factor), .initial = "3", RANGE(1, 1000),
     .help = "Multiplies the delay after a 429 that has no Retry-After"},
    {POLICY("max_retry_after", DURATION, max_retry_after_ms), .initial = "6h",
     RANGE(0, 365 * DAY_MS), .help = "The longest wait that a Retry-After can ask for"},
    {POLICY("retry_on", STATUSES, retry_on), .initial = "408,425,429,5xx",
     .help = "The statuses that are retried"},
    {POLICY("success_on", STATUSES, success_on), .initial = "2xx", .flags = SETTING_REQUIRED,
     .help = "The statuses that count as delivered"},

    {GLOBAL(BREAKER, "enabled", BOOLEAN, breaker.enabled), .initial = "true",
     .help = "Whether a failing endpoint is given a rest"},
    {GLOBAL(BREAKER, "failures", INTEGER, breaker.failures), .initial = "5",
     RANGE(1, BREAKER_MAX_WINDOW), .help = "This many failed deliveries within the window open the breaker; a busy endpoint needs more"},
    {GLOBAL(BREAKER, "window", INTEGER, breaker.window), .initial = "10",
     RANGE(1, BREAKER_MAX_WINDOW), .help = "How many of the latest outcomes the window holds"},
    {GLOBAL(BREAKER, "failure_rate", DECIMAL, breaker.failure_rate), .initial = "0.5", RANGE(0, 1),
     .help = "A greater share of failures over the period opens it"},
    {GLOBAL(BREAKER, "period", DURATION, breaker.period_ms), .initial = "1m", RANGE(10, DAY_MS),
     .help = "The time over which `failure_rate` and `p95_latency` are judged"},
    {GLOBAL(BREAKER, "min_requests", INTEGER, breaker.min_requests), .initial = "10", RANGE(1, 1e9),
     .help = "The fewest outcomes in the period for those two to apply"},
    {GLOBAL(BREAKER, "p95_latency", DURATION, breaker.p95_latency_ms), .initial = "10s",
     RANGE(0, HOUR_MS), .help = "A slower 95th percentile opens it; 0 turns that off"},
    {GLOBAL(BREAKER, "cooldown", DURATION, breaker.cooldown_ms), .initial = "30s",
     RANGE(1, 30 * DAY_MS), .help = "How long it stays open before the first probe"},
    {GLOBAL(BREAKER, "max_cooldown", DURATION, breaker.max_cooldown_ms), .initial = "5m",
     RANGE(1, 30 * DAY_MS), .help = "Each failed probe doubles the cooldown, up to this"},

    {GLOBAL(HEALTH, "warn_after", DURATION, health.warn_after_ms), .initial = "1h",
     RANGE(0, 365 * DAY_MS),
     .help = "An endpoint whose every attempt has failed for this long is reported; 0 is never"},
    {GLOBAL(HEALTH, "disable_after", DURATION, health.disable_after_ms), .initial = "0",
     RANGE(0, 365 * DAY_MS),
     .help = "Likewise, a registered one is disabled; 0 is never, and `5d` is a usual choice"},

    {GLOBAL(SIGNING, "secret", TEXT, signing.secret), .flags = SETTING_SECRET,
     .check = endpoint_check_secret,
     .help = "Signs alerts and the default tenant's implicit endpoints; generated if unset"},
    {GLOBAL(SIGNING, "previous_secret", TEXT, signing.previous_secret), .flags = SETTING_SECRET,
     .check = endpoint_check_secret, .help = "The old secret, which also signs while it is set"},
    {GLOBAL(SIGNING, "schemes", NAMES, signing.schemes), .initial = "standard,hex",
     .flags = SETTING_REQUIRED, .help = "The signature formats of endpoints that name none"},

    {SCHEME("header", TEXT, header), .flags = SETTING_REQUIRED,
     .help = "The request header that carries the signature"},
    {SCHEME("signed", TEXT, signed_template), .flags = SETTING_REQUIRED | SETTING_PROSE,
     .help = "What is signed: a template over `{id}`, `{timestamp}` and `{body}`"},
    {SCHEME("value", TEXT, value_template), .initial = "{signature}",
     .flags = SETTING_REQUIRED | SETTING_PROSE,
     .help = "The header's value: a template over `{signature}`, `{id}` and `{timestamp}`"},
    {SCHEME("second", TEXT, second_template), .flags = SETTING_PROSE,
     .help = "A template added to the value for the old secret during a rotation"},
    {SCHEME("encoding", CHOICE, encoding), .initial = "hex", ONE_OF("hex", "base64"),
     .help = "How `{signature}` is written"},
    {SCHEME("timestamp_header", TEXT, timestamp_header),
     .help = "A header that carries the timestamp, in place of `webhook-timestamp`"},
    {SCHEME("id_header", TEXT, id_header), .help = "A further header that carries the event's id"},

    {GLOBAL(EGRESS, "allow", RULES, egress.allow),
     .help = "Ranges and host names that may be reached though they are not public"},
    {GLOBAL(EGRESS, "deny", RULES, egress.deny),
     .help = "Ranges and host names that are never reached; wins over allow"},
    {GLOBAL(EGRESS, "https_only", BOOLEAN, egress.https_only), .initial = "false",
     .help = "Whether `http://` URLs are refused"},
    {GLOBAL(EGRESS, "proxy", TEXT, proxy), .flags = SETTING_SECRET, .check = check_proxy,
     .help = "The URL of an HTTP or SOCKS proxy for all deliveries"},

    {GLOBAL(RETENTION, "delivered", DURATION, retention.delivered_ms), .initial = "7d",
     RANGE(0, AGES_MS), .help = "How long delivered and cancelled events are kept"},
    {GLOBAL(RETENTION, "dlq", DURATION, retention.dlq_ms), .initial = "30d", RANGE(1, AGES_MS),
     .help = "How long dead letters are kept"},
    {GLOBAL(RETENTION, "audit", DURATION, retention.audit_ms), .initial = "400d", RANGE(1, AGES_MS),
     .help = "How long the audit trail is kept"},
    {GLOBAL(RETENTION, "archive_dir", TEXT, retention.archive_dir), .flags = SETTING_PATH,
     .check = check_directory, .help = "A directory where dead letters are saved before removal"},
    {GLOBAL(RETENTION, "interval", DURATION, retention.interval_ms), .initial = "1m",
     RANGE(10, 30 * DAY_MS), .help = "How often old rows are looked for"},

    {GLOBAL(ALERTS, "url", TEXT, alerts.url), .flags = SETTING_SECRET, .check = check_url,
     .help = "Where alerts are posted; they are logged in any case"},
    {GLOBAL(ALERTS, "format", CHOICE, alerts.format), .initial = "hookline",
     ONE_OF("hookline", "text", "discord", "teams"),
     .help = "The form in which they are posted; `text` suits Slack, Mattermost and Google Chat"},
    {GLOBAL(ALERTS, "dlq_size", INTEGER, alerts.dlq_size), .initial = "1000", RANGE(0, MANY),
     .help = "The number of dead letters that raises an alert"},
    {GLOBAL(ALERTS, "backlog", INTEGER, alerts.backlog), .initial = "100000", RANGE(0, MANY),
     .help = "The number of pending deliveries that raises an alert"},
    {GLOBAL(ALERTS, "failure_rate", DECIMAL, alerts.failure_rate), .initial = "0.005", RANGE(0, 1),
     .help = "The share of failures that raises an alert"},
    {GLOBAL(ALERTS, "quiet", DURATION, alerts.quiet_ms), .initial = "5m", RANGE(0, 30 * DAY_MS),
     .help = "The least time between two alerts of one type"},

    {GLOBAL(TRACING, "otlp_url", TEXT, tracing.otlp_url), .flags = SETTING_SECRET,
     .check = check_url,
     .help = "The OpenTelemetry collector that gets spans, such as `http://localhost:4318`"},
    {GLOBAL(TRACING, "sample", DECIMAL, tracing.sample), .initial = "1", RANGE(0, 1),
     .help = "The share of traces that get spans"},

    {GLOBAL(LOG, "level", CHOICE, log.level), .initial = "info",
     ONE_OF("debug", "info", "warning", "error"), .help = "The least severe lines that are logged"},
    {GLOBAL(LOG, "format", CHOICE, log.format), .initial = "auto", ONE_OF("auto", "json", "text"),
     .help = "The form of a line; auto is text on a terminal and JSON elsewhere"},
    {GLOBAL(LOG, "payloads", BOOLEAN, log.payloads), .initial = "false",
     .help = "Whether each attempt's line shows the payload and headers sent"},
};
/* clang-format on */

static struct setting all_settings[COUNT_OF(own_settings) + ENDPOINT_MAX_FIELDS];
const struct setting *const table_settings = all_settings;
size_t table_setting_count;

/* Joins the two tables before main, in the order of the sections. */
__attribute__((constructor)) static void gather_settings(void)
{
    for (enum section_id section = 0; section < SECTION_COUNT; section++) {
        for (size_t i = 0; i < COUNT_OF(own_settings); i++) {
            if (own_settings[i].section == section) {
                all_settings[table_setting_count++] = own_settings[i];
            }
        }
        EACH_ENDPOINT_FIELD (field) {
            if (section == SECTION_ENDPOINT && !endpoint_field_is(field, TRAIT_FIXED)) {
                all_settings[table_setting_count++] = setting_of_endpoint_field(field);
            }
        }
    }
}

const struct preset table_presets[] = {
    {"brief", "base", "5s"},
    {"brief", "multiplier", "5"},
    {"brief", "max_attempts", "7"},
    {"lenient", "retry_on", "3xx,400-409,411-499,5xx"},
};

const size_t table_preset_count = COUNT_OF(table_presets);
