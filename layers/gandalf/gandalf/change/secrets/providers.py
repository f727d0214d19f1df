"""The providers whose keys have a shape of their own.

A long table stays fast because only a text's long words are searched, and only by the rows whose sign is among them.
"""

import re
from collections.abc import Callable
from functools import cache, lru_cache
from string import ascii_letters, digits
from typing import NamedTuple

from gandalf.change.regex import lazy_regex
from gandalf.change.secrets.formats import is_key, is_slack_token
from gandalf.change.secrets.values import is_guessable

_LONG_WORD = lazy_regex(r"[\w+/=.~|%:@\\-]{18,}", re.ASCII)
# For `bytes.translate`: `w` for each character that a long word may have, and a space for any other.
_AS_W = bytes(ord("w" if chr(code) in f"{ascii_letters}{digits}_+/=.~|%:@\\-" else " ") for code in range(256))
_LONG_RUN = lazy_regex("w" * 18 + "w*")
_ALPHABETS = {"<hex>": "[0-9a-fA-F]", "<caps>": "[A-Z0-9]", "<62>": "[A-Za-z0-9]", "<64>": "[A-Za-z0-9+/]"}
_UUID = "<hex>{8}(?:-<hex>{4}){3}-<hex>{12}"
_NAME = "<62>{1,63}"


class Shape(NamedTuple):
    """Every key holds one of the `signs`, with `before` and `after` around it."""

    kind: str
    signs: str
    after: str
    before: str = ""
    accepts: Callable[[re.Match[str]], bool] = is_key


def _is_mixed(match: re.Match[str]) -> bool:
    """For a sign so short that names and encoded data hold it too."""
    is_inside = match.string[max(match.start() - 1, 0) : match.start()] in ("+", "/", "-", "_", ".")
    changes = len(re.findall(r"[A-Z]?[a-z]+|[A-Z]+|\d+", match[0]))
    return is_key(match) and not is_inside and "AAAAAA" not in match[0] and changes * 4.5 >= len(match[0])


def _is_whole_and_random(match: re.Match[str]) -> bool:
    """For a shape so loose that code could have it."""
    around = match.string[max(match.start() - 1, 0) : match.start()] + match.string[match.end() : match.end() + 1]
    return _is_mixed(match) and not around.strip("\n=:") and not is_guessable(match[0])


SHAPES = [
    Shape("1password-secret-key", "A3-", "<caps>{6}-<caps>{6}-?<caps>{5}(?:-<caps>{5}){3}"),
    Shape("1password-token", "ops_eyJ", r"[\w+/-]{200,2000}={0,3}"),
    Shape("adafruit-key", "aio_", "<62>{28}", accepts=_is_mixed),
    Shape("adobe-secret", "p8e-", r"[\w-]{32}"),
    Shape("age-key", "AGE-SECRET-KEY-1", "(?P<secret><caps>{58})"),
    Shape("airtable-token", "pat", r"<62>{14}\.<hex>{64}"),
    Shape("alibaba-access-key", "LTAI", "<62>{16,20}"),
    Shape("apify-token", "apify_api_", "<62>{36}"),
    Shape("artifactory-token", "AKCp", "<62>{69}"),
    Shape("artifactory-token", "cmVmd", "<62>{59}"),
    Shape("atlassian-token", "ATATT3 ATCTT3", r"[\w=-]{150,250}"),
    Shape("authress-key", ".acc_ .acc-", r"[\w-]{10,32}\.[\w+/=-]{30,120}", r"(?:sc|ext|scauth|authress)_[\w.]{10,37}"),
    Shape("aws-access-key", "ABIA ACCA", "[A-Z2-7]{16}"),
    Shape("aws-access-key", "A3T", "<caps>[A-Z2-7]{16}"),
    Shape("aws-bedrock-key", "ABSK", "<64>{100,300}={0,2}"),
    Shape("aws-bedrock-key", "bedrock-api-key-YmVk", "<64>{24,4000}={0,2}"),
    Shape("azure-client-secret", "Q~", r"[\w~.-]{31,34}", r"[\w~.-]{3}\d"),
    Shape("azure-key", "JQQJ99", "<62>{26,30}={0,2}", "<62>{52}"),
    Shape("azure-shared-key", "SharedAccessKey=", "(?P<secret><64>{43}=)"),
    Shape("bitbucket-password", "ATBB", "<62>{32}"),
    Shape("buildkite-token", "bkua_", "<hex>{40}"),
    Shape("cerebras-key", "csk-", "[a-z0-9]{48}"),
    Shape("circleci-token", "CCIPAT_ CCIPRJ_", "<62>{20,24}_<hex>{40}"),
    Shape("clickhouse-key", "4b1d", "(?!<hex>{38})<62>{38}"),
    Shape("clojars-token", "CLOJARS_ clojars_", "<62>{60}"),
    Shape("cloudflare-origin-key", "v1.0-", "<hex>{24}-<hex>{146}"),
    Shape("contentful-token", "CFPAT-", r"[\w-]{43}"),
    Shape("databricks-token", "dapi", r"<hex>{32}(?:-\d)?"),
    Shape("defined-networking-key", "dnkey-", r"[\w=-]{26}-[\w=-]{52}"),
    Shape("docker-token", "dckr_pat_ dckr_oat_", r"[\w-]{27,40}"),
    Shape("doppler-token", "dp.pt. dp.st. dp.sa. dp.ct. dp.scim. dp.audit.", r"(?:[\w-]{2,35}\.)?<62>{40,44}"),
    Shape("dropbox-token", "sl.", r"(?:u\.)?[\w=-]{130,2000}"),
    Shape("duffel-token", "duffel_live_ duffel_test_", r"[\w=-]{43}"),
    Shape("dynatrace-token", "dt0c01. dt0s01. dt0s02.", r"<62>{8,24}\.<62>{64}"),
    Shape("easypost-key", "EZAK EZTK", "<62>{54}"),
    Shape("facebook-token", "EAA", "[B-Z]<62>{90,400}(?![+/=])", accepts=_is_mixed),
    Shape("facebook-token", "| %", r"[\w-]{27,40}", r"\d{15,16}"),
    Shape("figma-token", "figd_", r"[\w-]{40}"),
    Shape("flutterwave-key", "FLWSECK- FLWSECK_TEST-", "<62>{12,32}(?:-<62>{11,14})?(?:-X)?"),
    Shape("fly-token", "fo1_", r"[\w-]{43}"),
    Shape("fly-token", "fm1a_ fm1r_ fm2_", "<64>{100,2000}={0,3}"),
    Shape("frame-io-token", "fio-u-", r"[\w=-]{64}"),
    Shape("gandalf-token", "gandalf_", "(?P<secret><hex>{48})"),
    Shape("gitlab-session", "_gitlab_session=", "(?P<secret>[a-z0-9]{32})"),
    Shape("gitlab-token", "glcbt- gldt- glffct- glft- glimt- glagent- gloas-", r"[\w-]{20,300}"),
    Shape("gitlab-token", "glptt- glrt- glrtr- glsoat- GR1348941", r"[\w-]{20,300}(?:\.[0-9a-z.]{9,12})?"),
    Shape("google-oauth-token", "ya29.", r"(?:c\.)?[\w-]{50,2000}"),
    Shape("grafana-token", "eyJrIjoi", "<62>{70,400}={0,3}"),
    Shape("grafana-token", "glc_", "<64>{32,400}={0,3}"),
    Shape("grafana-token", "glsa_", "<62>{32}_<hex>{8}"),
    Shape("harness-token", "pat. sat.", r"[\w-]{22}\.<62>{24}\.<62>{20}"),
    Shape("heroku-token", "HRKU-", rf"(?:[\w-]{{60}}|{_UUID})"),
    Shape("hubspot-token", "pat-na1- pat-na2- pat-eu1-", _UUID),
    Shape("hugging-face-token", "api_org_", "<62>{34}"),
    Shape("infracost-key", "ico-", "<62>{32}", accepts=_is_mixed),
    Shape("intra42-secret", "s-s4t2ud- s-s4t2af-", "<hex>{64}"),
    Shape("langsmith-key", "lsv2_pt_ lsv2_sk_", "<hex>{32}_<hex>{10}"),
    Shape("linear-key", "lin_api_ lin_oauth_", "<62>{40,64}"),
    Shape("mailchimp-key", "-us", r"\d{1,2}", "[0-9a-f]{32}"),
    Shape("mapbox-secret-token", "sk.eyJ", r"[\w-]{40,300}\.[\w-]{22}"),
    Shape("maxmind-key", "_mmk", "", "<62>{6}_<62>{29}"),
    Shape("neon-key", "napi_", "[a-z0-9]{64}"),
    Shape("netlify-token", "nfp_ nfc_ nfo_ nfu_ nfb_", "<62>{36}"),
    Shape("new-relic-key", "NRAK-", "<62>{27}"),
    Shape("new-relic-key", "NRII- NRIQ-", r"[\w-]{32}"),
    Shape("notion-token", "ntn_", r"\d{11}<62>{35}"),
    Shape("notion-token", "secret_", "<62>{43}", accepts=_is_mixed),
    Shape("nvidia-key", "nvapi-", r"[\w-]{64}"),
    Shape("octopus-key", "API-", "<caps>{26,32}"),
    Shape("openshift-token", "sha256~", r"[\w-]{43}"),
    Shape("paddle-key", "pdl_live_apikey_ pdl_sdbx_apikey_", "<62>{26}_<62>{22}_<62>{3}"),
    Shape("perplexity-key", "pplx-", "<62>{48}"),
    Shape("pinecone-key", "pcsk_", "<62>{5,7}_<62>{60,66}"),
    Shape("plaid-token", "access-production- access-development-", _UUID),
    Shape("planetscale-token", "pscale_tkn_ pscale_oauth_ pscale_pw_", r"[\w=.-]{32,64}"),
    Shape("polar-token", "polar_oat_ polar_pat_", "<62>{40,48}"),
    Shape("posthog-personal-key", "phx_", "<62>{40,50}"),
    Shape("postman-key", "PMAK-", "<hex>{24}-<hex>{34}"),
    Shape("prefect-key", "pnu_ pnb_", "<62>{36}"),
    Shape("pulumi-token", "pul-", "<hex>{40}"),
    Shape("readme-key", "rdme_", "[a-z0-9]{70}"),
    Shape("render-key", "rnd_", "<62>{28}", accepts=_is_mixed),
    Shape("rubygems-key", "rubygems_", "<hex>{48}"),
    Shape("scalingo-token", "tk-us-", r"[\w-]{48}"),
    Shape("sendgrid-key", "SG.", r"[\w=.-]{66}", accepts=_is_mixed),
    Shape("sentry-token", "sntrys_eyJ", "<64>{30,500}={0,2}_<64>{43}"),
    Shape("sentry-token", "sntryu_ sntrya_", "<hex>{64}"),
    Shape("settlemint-token", "sm_aat_ sm_pat_ sm_sat_", "<62>{16}"),
    Shape("shippo-token", "shippo_live_ shippo_test_", "<hex>{40}"),
    Shape("slack-token", "xapp- xoxo-", r"\d{1,40}-<62>{1,40}-\d{1,40}-<62>{6,64}", accepts=is_slack_token),
    Shape("slack-token", "xoxa- xoxr-", r"(?:\d-)?<62>{13,48}", accepts=_is_mixed),
    Shape("slack-webhook", "hooks.slack.com/", r"(?:services|workflows|triggers)/(?P<secret><64>{43,100})"),
    Shape("sonar-token", "squ_ sqp_ sqa_", "<hex>{40}"),
    Shape("sourcegraph-token", "sgp_", "(?:<hex>{16}_|local_)?<hex>{40}"),
    Shape("square-token", "sq0atp- sq0csp-", r"[\w-]{22,60}"),
    Shape("square-token", "EAAA", r"[\w-]{22,60}", accepts=_is_whole_and_random),
    Shape("stripe-key", "sk_prod_ rk_prod_", "<62>{20,250}"),
    Shape("stripe-key", "sk_live_ rk_live_ sk_prod_ rk_prod_", "<62>{10,19}", accepts=_is_whole_and_random),
    Shape("tailscale-key", "tskey-", "[a-z]{3,10}-<62>{10,20}-<62>{20,60}"),
    Shape("tavily-key", "tvly-", "(?:dev-|prod-)?<62>{32,60}"),
    Shape("teams-webhook", ".webhook.office.com/", r"webhookb2/[\w@-]{73}/IncomingWebhook/(?P<secret><62>{32})", _NAME),
    Shape("telegram-token", ":AA", r"[\w-]{33}", r"(?:bot)?\d{8,10}"),
    Shape("terraform-token", ".atlasv1.", r"[\w=-]{60,70}", "<62>{14}"),
    Shape("trigger-key", "tr_prod_ tr_stg_ tr_dev_ tr_pat_", "<62>{20,40}"),
    Shape("twilio-key", "SK", "<hex>{32}", accepts=_is_mixed),
    Shape("typeform-token", "tfp_", r"[\w.=-]{57,60}"),
    Shape("vault-token", "hvs. hvb. hvr.", r"[\w-]{24,400}", accepts=_is_mixed),
    Shape("vault-token", "s.", "<62>{24}", accepts=_is_whole_and_random),
    Shape("vercel-token", "vercel_blob_rw_", "<62>{16}_<62>{30}"),
    Shape("xai-key", "xai-", "<62>{80}"),
    Shape("yandex-key", "AQVN", r"[\w-]{35,38}", accepts=_is_mixed),
]
_SIGNS = [(sign, shape) for shape in SHAPES for sign in shape.signs.split()]


@lru_cache(1)  # the detector asks twice about each text
def long_words(text: str) -> tuple[str, ...]:
    """What `_LONG_WORD` finds, several times faster: a search for a literal skips what cannot match."""
    outline = text.encode("ascii", "replace").translate(_AS_W).decode()
    return tuple(dict.fromkeys(text[run.start() : run.end()] for run in _LONG_RUN.finditer(outline)))


def mask_keys(text: str, mask: Callable[[re.Match[str], str], str]) -> str:
    """`mask` takes a key's match and its kind, and gives the match's new text."""
    if not (words := long_words(text)):
        return text
    listed = masked = "\n".join(words)
    for shape in dict.fromkeys([shape for sign, shape in _SIGNS if sign in listed]):
        masked = _mask_shape(shape, masked, mask)
    if masked == listed:
        return text
    new = dict(zip(words, masked.split("\n"), strict=True))
    return _LONG_WORD.sub(lambda word: new[word[0]], text)


def _mask_shape(shape: Shape, text: str, mask: Callable[[re.Match[str], str], str]) -> str:
    return _compile(shape).sub(lambda match: mask(match, shape.kind) if shape.accepts(match) else match[0], text)


@cache
def _compile(shape: Shape) -> re.Pattern[str]:
    # Starting only where a word does keeps the search from trying `before` at every character.
    before = shape.before and rf"(?:(?<![A-Za-z0-9])|(?<=\\[nrt])){shape.before}"
    pattern = f"{before}(?:{'|'.join(map(re.escape, shape.signs.split()))}){shape.after}(?!<62>)"
    for name, alphabet in _ALPHABETS.items():
        pattern = pattern.replace(name, alphabet)
    return re.compile(pattern, re.ASCII)
