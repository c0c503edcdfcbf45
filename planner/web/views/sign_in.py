"""The ways in: a password, or an OpenID Connect provider."""

import secrets
from datetime import timedelta
from typing import Any

from django.conf import settings
from django.contrib.auth import login
from django.contrib.auth.decorators import login_not_required
from django.contrib.auth.forms import AuthenticationForm
from django.contrib.auth.views import LoginView
from django.http import Http404, HttpRequest, HttpResponse
from django.shortcuts import redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.http import url_has_allowed_host_and_scheme
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_GET

from planner.core.refusals import Refusal
from planner.teams import identities, rates, throttle
from planner.teams.models import User
from planner.web.sso import provider_name

SSO_SESSION = timedelta(hours=12)
"""Groups are read at sign-in, so this is how long the provider's word can be out of date."""
_BROWSER_KNOWN_FOR = timedelta(days=365)
_NEXT = "after_sso"


class SignIn(LoginView):
    """A cookie marks a browser where the password was once right. Nobody else can lock it out."""

    template_name = "account/sign_in.html"

    def get_context_data(self, **values: Any) -> dict[str, Any]:
        return super().get_context_data(**values, **_other_ways())

    def get_success_url(self) -> str:
        """By way of the page that changes the password, if an admin has set it."""
        user, wanted = self.request.user, super().get_success_url()
        is_an_admins = isinstance(user, User) and user.password_known_to
        return reverse("password", query={"next": wanted}) if is_an_admins else wanted

    def post(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        form = self.get_form()
        username = form.fields["username"].to_python(form["username"].data) or ""
        # By name, so that several people can share a browser, and nobody can borrow a cookie.
        salt = throttle.hashed(username)
        cookie = f"known_{salt[:8]}"
        browser = request.get_signed_cookie(cookie, None, salt, _BROWSER_KNOWN_FOR)
        guess = throttle.Guess(username, browser or rates.address_of(request), bool(browser))
        try:
            if not guess.judge(form.is_valid):
                return self.form_invalid(form)
        except throttle.TooMany as refusal:
            return _refused(request, refusal, self.get_redirect_url())
        response = self.form_valid(form)
        response.set_signed_cookie(
            cookie,
            browser or f"browser {secrets.token_hex(12)}",
            salt,
            max_age=_BROWSER_KNOWN_FOR,
            path=request.path,
            secure=settings.SESSION_COOKIE_SECURE,
            httponly=True,
            samesite="Lax",
        )
        return response


@login_not_required
@require_GET
@never_cache
def to_provider(request: HttpRequest) -> HttpResponse:
    _require_provider()
    from planner.web.sso import oidc

    wanted = request.GET.get("next", "")
    is_ours = wanted.isprintable() and url_has_allowed_host_and_scheme(wanted, None)
    request.session[_NEXT] = wanted if is_ours and wanted.startswith("/") else ""
    try:
        return oidc.begin(request, request.build_absolute_uri(reverse("sso-callback")))
    except Refusal as refusal:
        return _refused(request, refusal, request.session[_NEXT])


@login_not_required
@require_GET
@never_cache
def from_provider(request: HttpRequest) -> HttpResponse:
    _require_provider()
    from planner.web.sso import oidc

    wanted = request.session.get(_NEXT, "")
    try:
        user = identities.admit(oidc.finish(request))
    except Refusal as refusal:
        return _refused(request, refusal, wanted)
    login(request, user)
    request.session.set_expiry(timezone.now() + SSO_SESSION)
    return redirect(wanted or settings.LOGIN_REDIRECT_URL)


def _require_provider() -> None:
    if not settings.OIDC_ISSUER:
        raise Http404


def _other_ways() -> dict[str, object]:
    return {"provider": provider_name(), "has_proxy": bool(settings.IAP_AUDIENCE)}


def _refused(request: HttpRequest, refusal: Refusal, wanted: str) -> HttpResponse:
    context = {"form": AuthenticationForm(), "refusal": refusal.message, "next": wanted}
    response = render(request, SignIn.template_name, context | _other_ways(), status=refusal.status)
    if isinstance(refusal, throttle.TooMany):
        response["Retry-After"] = refusal.retry_after
    return response
