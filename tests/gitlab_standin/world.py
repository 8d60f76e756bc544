"""A project in a nested group on the stand-in for GitLab, a maintainer's clone of it, and the real CLI."""

from tests.gitlab_standin.server import GitLabHandler
from tests.gitlab_standin.state import JOB_TOKEN, Lab
from tests.standin.server import Server
from tests.world import World


class GitLabWorld(World):
    project, mark = "group/sub/project", "!"

    def serve(self, folder):
        return Server(Lab(folder), handler=GitLabHandler)

    def forge_env(self, token="maintainer-token"):
        return {"GITLAB_HOST": self.server.url, "GITLAB_TOKEN": token}

    def job_env(self, source="push", branch="main", before=None):
        """What a job of the project's pipeline is given, with the bot's token among the project's variables."""
        return self.forge_env("bot-token") | {
            "CI": "true",
            "GITLAB_CI": "true",
            "GITLAB_HOST": "",  # which `spawn` would add
            "CI_SERVER_URL": self.server.url,
            "CI_API_V4_URL": f"{self.server.url}/api/v4",
            "CI_JOB_TOKEN": JOB_TOKEN,
            "CI_JOB_NAME": "backportbot",
            "CI_JOB_URL": f"{self.server.url}/{self.repo.name}/-/jobs/1",
            "CI_PROJECT_ID": str(self.repo.id),
            "CI_PROJECT_PATH": self.repo.name,
            "CI_DEFAULT_BRANCH": "main",
            "CI_PIPELINE_SOURCE": source,
            "CI_COMMIT_BRANCH": branch,
            "CI_COMMIT_REF_NAME": branch,
            "CI_COMMIT_SHA": self.repo.tip(branch),
            "CI_COMMIT_BEFORE_SHA": before or "0" * 40,
        }

    def client(self, token="maintainer-token"):
        """The project, through python-gitlab."""
        import gitlab

        credentials = {"job_token" if token == JOB_TOKEN else "private_token": token}
        return gitlab.Gitlab(self.server.url, **credentials).projects.get(self.repo.name, lazy=True)
