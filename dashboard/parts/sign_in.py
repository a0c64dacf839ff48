"""Signing in, for every page.

    if visitor().may_act: ...                      # ask again in whatever acts, such as a dialog
    record(by=visitor().name)
    if not visitor().may_see_private:
        sign_in_form("see the pictures")

The app's frame calls `account`, which shows who is signed in and lets them sign out.
"""

from dataclasses import dataclass

import streamlit as st

from plumeline.core.errors import PlumelineError
from plumeline.core.settings import load_settings

from logic.access import LONGEST_NAME, SIGN_IN_SECONDS, SignIns, is_local
from parts.notices import notice


@dataclass(frozen=True)
class Visitor:
    signed_in_as: str | None = None
    is_owner: bool = False
    """At the dashboard's own machine, while no admin secret is set."""

    @property
    def may_act(self) -> bool:
        """Promote, roll back, evaluate, review."""
        return self.is_owner or self.signed_in_as is not None

    @property
    def may_see_private(self) -> bool:
        """The pictures of datasets and cameras, and their names."""
        return self.may_act

    @property
    def name(self) -> str:
        """For the record. The owner has the command line's name, and a stranger has none."""
        if self.is_owner:
            from plumeline.registry.history import whoami  # MLflow would slow the first page

            return whoami()
        return self.signed_in_as or ""


@st.cache_resource(show_spinner=False)
def _sign_ins(secret: str) -> SignIns:
    return SignIns(secret)


def _cookie() -> str:
    """Browsers share cookies between the ports of a host."""
    return f"plumeline-{st.get_option('server.port')}"


def _ticket() -> str:
    """A session sees only the cookies with which it began."""
    return st.session_state.get("ticket") or st.context.cookies.get(_cookie(), "")


def visitor() -> Visitor:
    if secret := load_settings().admin_secret:
        return Visitor(signed_in_as=_sign_ins(secret).name_of(_ticket()))
    address, port = st.get_option("server.address") or "", st.get_option("server.port")
    return Visitor(is_owner=is_local(address, port, st.context.headers))


def sign_in_form(purpose: str) -> None:
    """`purpose` follows "Sign in to". Signing in draws the whole page again."""
    if not (secret := load_settings().admin_secret):
        notice(
            "note", f"Only engineers can {purpose}, and this dashboard has no admin secret to sign in with."
        )
        return
    with st.form(f"sign in to {purpose}", width=420):
        st.text(f"Sign in to {purpose}.")
        name = st.text_input("Your name", max_chars=LONGEST_NAME, autocomplete="username")
        given = st.text_input("Admin secret", type="password", autocomplete="current-password")
        if st.form_submit_button("Sign in"):
            try:
                st.session_state["ticket"] = _sign_ins(secret).open(name, given)
            except PlumelineError as error:
                notice("problem", str(error))
            else:
                st.rerun()


def _sign_out() -> None:
    _sign_ins(load_settings().admin_secret).close(_ticket())


def _remember(ticket: str) -> None:
    """In a cookie, so that a reload stays signed in. Only a script can set one after the page has loaded."""
    cookie = f"{_cookie()}={ticket}; Path=/; Max-Age={SIGN_IN_SECONDS}; SameSite=Strict"
    secure = '(location.protocol == "https:" ? "; Secure" : "")'
    st.html(f'<script>document.cookie = "{cookie}" + {secure}</script>', unsafe_allow_javascript=True)


def account() -> None:
    with st.container(
        key="account", horizontal=True, horizontal_alignment="right", vertical_alignment="center"
    ):
        if name := visitor().signed_in_as:
            if ticket := st.session_state.get("ticket"):
                _remember(ticket)
            st.text(f"Signed in as {name}")
            st.button("Sign out", on_click=_sign_out, type="tertiary", icon=":material/logout:")
