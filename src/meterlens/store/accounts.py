"""Individual accounts, and who is signed in. Passwords and tokens are kept only as hashes."""

import hashlib
import hmac
import secrets
from datetime import timedelta

from sqlalchemy import delete, insert, select

from meterlens.core.message import Message
from meterlens.core.problems import InputError
from meterlens.store.database import Store
from meterlens.store.schema import Record, accounts, now, sign_ins

LONGEST_NAME = 64
SHORTEST_PASSWORD = 8
SIGN_IN_LASTS = timedelta(hours=12)
# scrypt's n, r and p. Each hash records its own, so they can be raised later.
COST = (2**14, 8, 5)


def put(store: Store, name: str, password: str, role: str) -> None:
    """Add an account, or replace the one of that name and sign it out everywhere."""
    # HTTP Basic authentication ends the name at the first colon.
    if not 0 < len(name) <= LONGEST_NAME or ":" in name or name != name.strip():
        raise InputError(Message("store.bad_name", most=LONGEST_NAME))
    if len(password) < SHORTEST_PASSWORD:
        raise InputError(Message("store.short_password", least=SHORTEST_PASSWORD))
    hashed = _hashed(password, secrets.token_hex(16), *COST)
    with store.writing() as connection:
        connection.execute(delete(accounts).filter_by(name=name))
        connection.execute(insert(accounts).values(name=name, role=role, password_hash=hashed))


def remove(store: Store, name: str) -> None:
    if not store.change(delete(accounts).filter_by(name=name)):
        raise InputError(Message("store.no_account", name=name))


def everyone(store: Store) -> list[Record]:
    return store.rows(select(accounts.c.name, accounts.c.role).order_by(accounts.c.name))


def verify(store: Store, name: str, password: str) -> Record | None:
    account = store.row(select(accounts).filter_by(name=name))
    if account is None:
        _hashed(password, "00", *COST)  # so that the time taken does not tell which names exist
        return None
    _, n, r, p, salt, _ = account.password_hash.split("$")
    offered = _hashed(password, salt, int(n), int(r), int(p))
    return account if hmac.compare_digest(offered, account.password_hash) else None


def sign_in(store: Store, account: Record) -> str:
    token = secrets.token_urlsafe(32)
    statement = insert(sign_ins).values(
        token_hash=_digest(token), account_id=account.id, expires_at=now() + SIGN_IN_LASTS
    )
    with store.writing() as connection:
        connection.execute(delete(sign_ins).where(sign_ins.c.expires_at < now()))
        connection.execute(statement)
    return token


def signed_in(store: Store, token: str) -> Record | None:
    valid = (sign_ins.c.token_hash == _digest(token), sign_ins.c.expires_at > now())
    return store.row(select(accounts).join(sign_ins).where(*valid))


def sign_out(store: Store, token: str) -> None:
    store.change(delete(sign_ins).filter_by(token_hash=_digest(token)))


def _hashed(password: str, salt: str, n: int, r: int, p: int) -> str:
    key = hashlib.scrypt(password.encode(), salt=bytes.fromhex(salt), n=n, r=r, p=p)
    return f"scrypt${n}${r}${p}${salt}${key.hex()}"


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode()).hexdigest()
