"""GitHub's REST API, git over HTTP and the storage host, with the refusals of the real ones."""

from __future__ import annotations

import subprocess
import time
from collections.abc import Callable
from datetime import UTC, datetime
from typing import TYPE_CHECKING, NoReturn
from urllib.parse import urlencode

import jwt
from flask import Blueprint, Flask, Response, abort, current_app, g, jsonify, make_response, redirect, request
from werkzeug.exceptions import InternalServerError
from werkzeug.local import LocalProxy

from examples.loopback.schemas import check, complete
from examples.loopback.world import WRITER, Pull, Repository, new_id, user
from index.git import git_bytes, git_environment

if TYPE_CHECKING:
    from examples.loopback.hub import Hub, Token

LONGEST_BODY = 65536
BUTTON_LIMITS = {"label": 20, "description": 40, "identifier": 20}
LEVELS = {None: 0, "read": 1, "write": 2}

hub: Hub = LocalProxy(lambda: current_app.config["hub"])
routes = Blueprint("github", __name__)


def site(state: Hub, *more: Blueprint) -> Flask:
    app = Flask(__name__)
    app.config["hub"] = state
    for blueprint in (routes, *more):
        app.register_blueprint(blueprint)
    return app


def storage(state: Hub) -> Flask:
    app = Flask(__name__)

    @app.get("/<int:blob>")
    def download(blob: int) -> Response:
        if "Authorization" in request.headers:
            state.violations.append("a token was sent to the storage host")
            abort(401)
        return Response(state.storage[blob], content_type="text/plain")

    return app


def refuse(status: int, message: str, **more: object) -> NoReturn:
    abort(make_response({"message": message, **more}, status))


def violate(problem: str, status: int = 422) -> NoReturn:
    hub.violations.append(f"{request.method} {request.path}: {problem}")
    refuse(status, "Unprocessable Entity", errors=[problem])


@routes.before_app_request
def before() -> tuple | None:
    line = f"{request.method} {request.full_path}"
    hub.requests.append(line)
    if request.url_rule is None:
        violate("there is no such route", 404)
    if request.path.startswith("/api/") and request.headers.get("X-GitHub-Api-Version") != "2022-11-28":
        violate("the API version is not pinned", 400)
    g.fault = hub.take_fault(line)
    if g.fault:
        g.fault.first()
    return g.fault.response if g.fault and not g.fault.lands else None


@routes.after_app_request
def after(response: Response) -> Response:
    return make_response(g.fault.response) if g.get("fault") and g.fault.lands else response


@routes.app_errorhandler(InternalServerError)
def crashed(error: InternalServerError) -> tuple:
    hub.violations.append(f"{request.method} {request.path}: {error.original_exception!r}")
    return {"message": "Server Error"}, 500


def body(schema: str) -> dict:
    try:
        check(schema, request.json)
    except ValueError as error:
        violate(str(error))
    return request.json


def text_of(posted: dict) -> str:
    if not 0 < len(posted.get("body", "")) <= LONGEST_BODY:
        violate(f"Body is missing or too long (maximum is {LONGEST_BODY} characters)")
    return posted["body"]


def page(schema: str, items: list[dict], key: str | None = None) -> Response:
    size, number = min(request.args.get("per_page", 30, int), 100), request.args.get("page", 1, int)
    shown = [complete(schema, item) for item in items[(number - 1) * size : number * size]]
    response = jsonify({"total_count": len(items), key: shown} if key else shown)
    if number * size < len(items):
        query = urlencode(request.args.to_dict() | {"page": number + 1})
        response.headers["Link"] = f'<{request.base_url}?{query}>; rel="next"'
    return response


def found(items: list[dict], wanted: int) -> dict:
    return next((item for item in items if item["id"] == wanted), None) or refuse(404, "Not Found")


def as_app() -> None:
    try:
        key = jwt.Key.load(hub.key.public_key(), "RS256")
        claims = jwt.decode(request.authorization.token, key, ["RS256"], issuer=str(hub.app["id"]))
    except jwt.PyJWTError, AttributeError:
        refuse(401, "A JSON web token could not be decoded")
    if claims["exp"] > time.time() + 600:
        violate("'Expiration time' claim ('exp') is too far in the future", 401)


def as_installation() -> Token:
    given = request.authorization
    secret = given and (given.password if given.username == "x-access-token" else given.token)
    token = hub.tokens.get(secret)
    if not token or token.expires < time.time() or token.installation not in hub.granted:
        refuse(401, "Bad credentials")
    return token


def reachable(token: Token) -> list[Repository]:
    installed = [each for each in hub.repositories if each.installed and each.installation == token.installation]
    return [each for each in installed if token.repositories is None or each.id in token.repositories]


def authorised(name: str, permission: str, level: str) -> Repository:
    token = as_installation()
    repository = next((each for each in reachable(token) if each.name.lower() == name.lower()), None)
    if repository is None:
        refuse(404, "Not Found")
    if LEVELS[token.permissions.get(permission)] < LEVELS[level]:
        violate("Resource not accessible by integration", 403)
    return repository


def route(method: str, path: str, permission: str) -> Callable:
    """Serves a path under /repos/OWNER/REPO. The view is given the pull request if the path names one."""

    def register(view: Callable) -> Callable:
        def serve(owner: str, name: str, number: int | None = None, **values: object) -> object:
            repository = authorised(f"{owner}/{name}", permission, "read" if method == "GET" else "write")
            if number is None:
                return view(repository, **values)
            return view(repository.pulls.get(number) or refuse(404, "Not Found"), **values)

        routes.add_url_rule(f"/api/v3/repos/<owner>/<name>{path}", f"{method} {path}", serve, methods=[method])
        return view

    return register


def app_facts() -> dict:
    asked = {"permissions": hub.manifest["default_permissions"], "events": hub.manifest["default_events"]}
    return hub.app | asked | {"html_url": f"{hub.url}/apps/{hub.app['slug']}"}


@routes.get("/api/v3/app")
def the_app() -> dict:
    as_app()
    return complete("Integration", app_facts())


@routes.get("/api/v3/app/installations")
def installations() -> Response:
    as_app()
    accounts = [{"id": number, "account": user(owner)} for owner, number in hub.owners.items()]
    live = [each | {"events": hub.manifest["default_events"]} for each in accounts if each["id"] in hub.granted]
    return page("Installation", [each | {"permissions": hub.granted[each["id"]]} for each in live])


@routes.get("/api/v3/app/installations/<int:installation>")
def one_installation(installation: int) -> dict:
    as_app()
    granted = hub.granted.get(installation) or refuse(404, "Not Found")
    return complete("Installation", {"id": installation, "permissions": granted})


@routes.post("/api/v3/app/installations/<int:installation>/access_tokens")
def access_token(installation: int) -> tuple:
    as_app()
    asked = body("AppInstallationsInstallationIdAccessTokensPostBody")
    granted = hub.granted.get(installation) or refuse(404, "Not Found")
    permissions = asked.get("permissions", granted)
    if any(LEVELS[level] > LEVELS[granted.get(name)] for name, level in permissions.items()):
        refuse(422, "The permissions requested are not granted to this installation.")
    installed = {each.id for each in hub.repositories if each.installed and each.installation == installation}
    if not installed.issuperset(asked.get("repository_ids", [])):
        refuse(422, "There is at least one repository that does not exist or is not accessible.")
    token = hub.issue_token(installation, asked.get("repository_ids"), permissions)
    expires = datetime.fromtimestamp(hub.tokens[token].expires, UTC).strftime("%Y-%m-%dT%H:%M:%SZ")
    return complete("InstallationToken", {"token": token, "expires_at": expires}), 201


@routes.get("/api/v3/app/hook/config")
def hook() -> dict:
    as_app()
    return complete("WebhookConfig", {"url": hub.hooks.url or "", "content_type": "json"})


@routes.get("/api/v3/app/hook/deliveries")
def deliveries() -> Response:
    as_app()
    return page("HookDeliveryItem", [attempt for attempt, _ in reversed(hub.hooks.attempts)])


@routes.post("/api/v3/app/hook/deliveries/<int:wanted>/attempts")
def redeliver(wanted: int) -> tuple:
    as_app()
    hub.hooks.deliver(next(sent for attempt, sent in hub.hooks.attempts if attempt["id"] == wanted), redelivery=True)
    return {}, 202


@routes.get("/api/v3/installation/repositories")
def installed_repositories() -> Response:
    return page("Repository", [each.facts() for each in reachable(as_installation())], "repositories")


@routes.get("/api/v3/users/<owner>")
def account(owner: str) -> dict:
    if owner not in hub.owners:
        refuse(404, "Not Found")
    return complete("PublicUser", {"login": owner, "type": "Organization"})


@routes.get("/api/v3/orgs/<owner>/repos")
def organisation_repositories(owner: str) -> Response:
    return page("MinimalRepository", [each.facts() for each in reachable(as_installation()) if each.owner == owner])


@route("GET", "", "metadata")
def one_repository(repository: Repository) -> dict:
    return complete("FullRepository", repository.facts())


@route("GET", "/collaborators/<login>/permission", "metadata")
def permission_of(repository: Repository, login: str) -> dict:
    other = "none" if repository.private else "read"
    return complete("RepositoryCollaboratorPermission", {"permission": "write" if login == WRITER else other})


def with_fork(pull: Pull, data: dict) -> dict:
    """GitHub sends null for a deleted fork, although its schema forbids that."""
    return data | {"head": data["head"] | {"repo": None}} if pull.fork_deleted else data


@route("GET", "/pulls", "pull_requests")
def pulls(repository: Repository) -> Response:
    state = request.args.get("state", "open")
    listed = [pull.facts() for pull in reversed(repository.pulls.values()) if state in ("all", pull.state)]
    response = page("PullRequestSimple", listed)
    response.set_data(jsonify([with_fork(repository.pulls[each["number"]], each) for each in response.json]).data)
    return response


@route("GET", "/commits/<sha>/pulls", "pull_requests")
def pulls_of_commit(repository: Repository, sha: str) -> Response:
    own = [pull for pull in repository.pulls.values() if not pull.fork and sha in pull.commits()]
    return page("PullRequestSimple", [pull.facts() for pull in own])


@route("GET", "/pulls/<int:number>", "pull_requests")
def one_pull(pull: Pull) -> dict | bytes:
    if "diff" not in request.headers.get("Accept", ""):
        return with_fork(pull, complete("PullRequest", pull.facts() | {"merged": bool(pull.merged_at)}))
    diff = git_bytes(pull.repository.path, "diff", f"{pull.base}...{pull.head}")
    if diff.count(b"\n") > 20000 or diff.count(b"\ndiff --git ") >= 300:
        refuse(406, "Sorry, the diff exceeded the maximum size", errors=[{"code": "too_large"}])
    return diff


@route("GET", "/pulls/<int:number>/files", "pull_requests")
def files(pull: Pull) -> Response:
    return page("DiffEntry", pull.files()[:3000])


@route("GET", "/pulls/<int:number>/reviews", "pull_requests")
def reviews(pull: Pull) -> Response:
    return page("PullRequestReview", pull.reviews)


@route("POST", "/pulls/<int:number>/reviews", "pull_requests")
def create_review(pull: Pull) -> dict:
    posted = body("ReposOwnerRepoPullsPullNumberReviewsPostBody")
    if posted.get("event") != "COMMENT":
        violate("the review would be left pending, or pass a verdict")
    if posted.get("commit_id") not in pull.commits():
        refuse(422, "Unprocessable Entity", errors=["The commitOID is not part of the pull request"])
    for comment in posted.get("comments", []):
        text_of(comment)
        line, first = comment.get("line", -1), comment.get("start_line")
        if comment.get("side") != "RIGHT" or (first is not None and comment.get("start_side") != "RIGHT"):
            violate("suggestions go on the right side")
        if first is not None and first >= line:
            violate("The start line must precede the end line.")
        if not any(line in hunk and (first or line) in hunk for hunk in pull.hunks(comment["path"])):
            violate("Line could not be resolved")
    review = {"id": new_id(), "user": user(hub.bot), "body": text_of(posted), "commit_id": posted["commit_id"]}
    pull.reviews.append(
        review | {"state": "COMMENTED", "html_url": f"{pull.html_url}#pullrequestreview-{review['id']}"}
    )
    for comment in posted.get("comments", []):
        place = {"start_line": comment.get("start_line"), "commit_id": posted["commit_id"]}
        pull.say_at(comment["path"], comment["line"], comment["body"], hub.bot, **place)
    return complete("PullRequestReview", pull.reviews[-1])


def all_review_comments(repository: Repository) -> list[dict]:
    return [comment for pull in repository.pulls.values() for comment in pull.review_comments]


@route("GET", "/pulls/comments", "pull_requests")
def repository_review_comments(repository: Repository) -> Response:
    since = request.args.get("since", "")
    recent = [comment for comment in all_review_comments(repository) if comment["created_at"] >= since]
    return page("PullRequestReviewComment", recent)


@route("GET", "/pulls/<int:number>/comments", "pull_requests")
def review_comments(pull: Pull) -> Response:
    return page("PullRequestReviewComment", pull.review_comments)


@route("GET", "/pulls/comments/<int:comment>", "pull_requests")
def review_comment(repository: Repository, comment: int) -> dict:
    return complete("PullRequestReviewComment", found(all_review_comments(repository), comment))


@route("POST", "/pulls/<int:number>/comments/<int:comment>/replies", "pull_requests")
def create_reply(pull: Pull, comment: int) -> tuple:
    text = text_of(body("ReposOwnerRepoPullsPullNumberCommentsCommentIdRepliesPostBody"))
    thread = found(pull.review_comments, comment)
    if "in_reply_to_id" in thread:
        violate("replies to replies are not supported")
    return complete("PullRequestReviewComment", pull.reply(thread, text, hub.bot)), 201


@route("GET", "/issues/<int:number>/comments", "pull_requests")
def comments(pull: Pull) -> Response:
    return page("IssueComment", pull.comments)


@route("POST", "/issues/<int:number>/comments", "pull_requests")
def create_comment(pull: Pull) -> tuple:
    text = text_of(body("ReposOwnerRepoIssuesIssueNumberCommentsPostBody"))
    return complete("IssueComment", pull.say(text, hub.bot)), 201


@route("GET", "/issues/comments/<int:comment>", "pull_requests")
def issue_comment(repository: Repository, comment: int) -> dict:
    everything = [each for pull in repository.pulls.values() for each in pull.comments]
    return complete("IssueComment", found(everything, comment))


@route("GET", "/pulls/comments/<int:comment>/reactions", "pull_requests")
def reactions(repository: Repository, comment: int) -> Response:
    return page("Reaction", repository.reactions.get(comment, []))


@route("POST", "/<any(issues, pulls):kind>/comments/<int:comment>/reactions", "pull_requests")
def create_reaction(repository: Repository, kind: str, comment: int) -> tuple:
    (issue_comment if kind == "issues" else review_comment)(repository, comment)
    reaction = body(f"ReposOwnerRepo{kind.title()}CommentsCommentIdReactionsPostBody") | {"user": user(hub.bot)}
    if reaction not in repository.reactions.setdefault(comment, []):
        repository.reactions[comment].append(reaction)
    return complete("Reaction", reaction), 201


@route("GET", "/actions/runs", "actions")
def runs(repository: Repository) -> Response:
    listed = [run for run in reversed(repository.runs.values()) if run["head_sha"] == request.args["head_sha"]]
    return page("WorkflowRun", listed, "workflow_runs")


@route("GET", "/actions/runs/<int:run>", "actions")
def one_run(repository: Repository, run: int) -> dict:
    return complete("WorkflowRun", found(list(repository.runs.values()), run))


@route("GET", "/actions/runs/<int:run>/jobs", "actions")
def jobs(repository: Repository, run: int) -> Response:
    return page("Job", repository.jobs[run], "jobs")


@route("GET", "/actions/runs/<int:run>/artifacts", "actions")
def artifacts(repository: Repository, run: int) -> Response:
    return page("Artifact", repository.artifacts.get(run, []), "artifacts")


@route("GET", "/actions/jobs/<int:blob>/logs", "actions")
@route("GET", "/actions/artifacts/<int:blob>/zip", "actions")
def stored(_: Repository, blob: int) -> Response:
    return redirect(f"{hub.storage_url}/{blob}") if blob in hub.storage else refuse(410, "Gone")


@route("GET", "/commits/<sha>/check-runs", "checks")
def checks(repository: Repository, sha: str) -> Response:
    listed = [run for run in repository.checks.values() if run["head_sha"] == sha]
    app = request.args.get("app_id", type=int)
    latest = {(run["app"]["id"], run["name"]): run for run in listed if app in (None, run["app"]["id"])}
    return page("CheckRun", list(latest.values()), "check_runs")


@route("GET", "/check-runs/<int:run>", "checks")
def one_check(repository: Repository, run: int) -> dict:
    return complete("CheckRun", found(list(repository.checks.values()), run))


@route("GET", "/check-runs/<int:run>/annotations", "checks")
def annotations(repository: Repository, run: int) -> Response:
    return page("CheckAnnotation", repository.annotations[run])


def store_check(repository: Repository, run: dict, posted: dict) -> dict:
    if any(len(posted["output"].get(key, "").encode()) >= LONGEST_BODY for key in ("summary", "text")):
        violate("the output is too long")
    if run.get("status") == "completed" and posted["status"] != "completed":
        violate("a completed check run cannot be set back in progress")
    buttons = posted.pop("actions", repository.buttons.get(run["id"], []))
    if len(buttons) > 3 or any(len(each[key]) > most for each in buttons for key, most in BUTTON_LIMITS.items()):
        violate("there are too many actions, or one is too long")
    repository.buttons[run["id"]] = buttons
    if (posted["status"] == "completed") != ("conclusion" in posted):
        violate("a conclusion goes with the status completed")
    run = repository.checks[run["id"]] = run | {"conclusion": None} | posted
    if run["status"] == "completed":
        repository.send("check_run", {"action": "completed", "check_run": run}, hub.bot)
    return complete("CheckRun", run)


@route("POST", "/check-runs", "checks")
def create_check(repository: Repository) -> tuple:
    posted = body(f"ReposOwnerRepoCheckRunsPostBodyOneof{int(request.json.get('status') != 'completed')}")
    return store_check(repository, {"id": new_id(), "app": hub.app}, posted), 201


@route("PATCH", "/check-runs/<int:run>", "checks")
def update_check(repository: Repository, run: int) -> dict:
    posted = body(f"ReposOwnerRepoCheckRunsCheckRunIdPatchBodyAnyof{int(request.json.get('status') != 'completed')}")
    return store_check(repository, repository.checks[run], posted)


@routes.route("/<owner>/<name>.git/<path:rest>", methods=["GET", "POST"])
def smart_http(owner: str, name: str, rest: str) -> Response:
    if "," in request.headers.get("Authorization", ""):
        violate("Duplicate header: Authorization", 400)
    pushing = "git-receive-pack" in request.full_path
    public = [each for each in hub.repositories if each.name == f"{owner}/{name}" and not each.private]
    if public and not pushing and "Authorization" not in request.headers:
        repository = public[0]
    else:
        repository = authorised(f"{owner}/{name}", "contents", "write" if pushing else "read")
    cgi = {
        "GIT_PROJECT_ROOT": str(hub.folder),
        "GIT_HTTP_EXPORT_ALL": "1",
        "GIT_PROTOCOL": request.headers.get("Git-Protocol", ""),
        "PATH_INFO": f"/{repository.path.name}/{rest}",
        "REQUEST_METHOD": request.method,
        "QUERY_STRING": request.query_string.decode(),
        "CONTENT_TYPE": request.content_type or "",
        "HTTP_CONTENT_ENCODING": request.content_encoding or "",
        "REMOTE_USER": hub.bot,
    }
    backend = ["git", "-c", "receive.hideRefs=refs/pull", "http-backend"]
    output = subprocess.run(backend, input=request.get_data(), capture_output=True, env=git_environment(cgi)).stdout
    head, _, content = output.partition(b"\r\n\r\n")
    headers = dict(line.split(": ", 1) for line in head.decode().split("\r\n"))
    for pull in repository.pulls.values():
        if pushing and not pull.fork and (tip := repository.git("rev-parse", pull.branch)) != pull.head:
            pull.moved_to(tip, hub.bot)
    return Response(content, headers.pop("Status", 200), headers)
