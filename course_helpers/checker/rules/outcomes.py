"""What became of a request. Rules of several stages ask this."""

from course_helpers.checker.rules.shapes import asks_back
from course_helpers.checker.transcript import Exchange, Stop
from course_helpers.running.diagnosis import last_words
from course_helpers.running.web import challenge_field

NO_TOOLS = "no tool was listed"
NO_HANDSHAKE = "initialize did not succeed"
NO_STATELESS = "server/discover did not succeed"
# With these error codes, a server says that it needs something from the user which the client cannot give.
NEEDS_USER_CODES = (-32021, -32042)


def failure(exchange: Exchange) -> str:
    """Why a request that should do work gave no result. Empty if it gave one."""
    if exchange.stop is Stop.HUNG:
        return "if the server is only slow, raise --patience"
    if exchange.stop is Stop.EXITED:
        return "this request stopped the server"
    if exchange.stop:
        return "no result came"
    if wants_secret(exchange):
        return wants_secret(exchange)
    if exchange.result is not None and exchange.result.get("isError") is not True:
        return ""

    texts = [str(block.get("text", "")) for block in exchange.items("content")]
    said = exchange.error.get("message") or " ".join(texts)
    words = "it failed"
    if exchange.log.strip() and exchange.crash is None:  # the report shows a crash for every rule
        words += f", and the server logged {last_words(exchange.log)}"
    if said:
        words += f". The server said: {said}"
    return words


def needs_user(exchange: Exchange) -> bool:
    if asks_back(exchange) or exchange.error.get("code") in NEEDS_USER_CODES:
        return True
    if "back-channel" in str(exchange.error.get("message")):  # the Python SDK has no code for this case
        return True
    has_asked_the_user = exchange.asked not in ("", "ping")
    return has_asked_the_user and bool(failure(exchange))


def is_not_refused(exchange: Exchange) -> bool:
    """A good refusal is an error, after which the server carries on."""
    is_refused = bool(exchange.reply.get("error")) or exchange.status in (401, 403)
    return not is_refused or exchange.stop is not None


def wants_secret(exchange: Exchange) -> str:
    if exchange.status not in (401, 403):
        return ""
    challenge = exchange.headers.get("www-authenticate", "")
    if challenge_field(challenge, "error") == "insufficient_scope":
        scope = challenge_field(challenge, "scope") or "that this request needs"
        return f"the token does not have the scope {scope}. Use a token that has this scope"
    return 'the server wants a secret. Use --sign-in, or send the secret with --header "Name: value"'
