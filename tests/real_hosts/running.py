"""How each real host is pointed at a scripted model and given one turn, with nothing of the user's."""

import json
import os
import shutil
import subprocess
from pathlib import Path

TURNS = {
    "claude-code": ["claude", "-p"],
    "codex": ["codex", "exec"],
    "gemini": ["gemini", "--model", "gemini-2.5-flash", "-p"],
    "opencode": ["opencode", "run", "--title", "A test"],
    "copilot": ["copilot", "-p"],
}


def point_at(url, home, project):
    """Write what a user who has signed in, and has trusted the project's folder, would have."""
    provider = {"npm": "@ai-sdk/openai-compatible", "options": {"baseURL": url, "apiKey": "dummy"}, "models": {"m": {}}}
    files = {
        ".codex/config.toml": (
            f'model = "scripted"\nmodel_provider = "scripted"\n\n'
            f'[model_providers.scripted]\nname = "scripted"\nbase_url = "{url}"\nwire_api = "responses"\n'
        ),
        ".gemini/settings.json": {"security": {"auth": {"selectedType": "gemini-api-key"}}},
        ".gemini/trustedFolders.json": {str(project): "TRUST_FOLDER"},
        ".config/opencode/opencode.json": {"provider": {"scripted": provider}, "model": "scripted/m"},
    }
    for name, content in files.items():
        (home / name).parent.mkdir(parents=True, exist_ok=True)
        (home / name).write_text(content if isinstance(content, str) else json.dumps(content, indent=2))


def environment(url, home):
    programs = Path(os.environ["REAL_HOSTS"]) / "node_modules/.bin"
    (temporary := home.parent / "temporary").mkdir(exist_ok=True)
    return {
        "HOME": str(home),
        "TMPDIR": str(temporary),
        "PATH": f"{programs}:{Path(shutil.which('node')).parent}:/usr/bin:/bin",
        "ANTHROPIC_BASE_URL": url,
        "ANTHROPIC_API_KEY": "dummy",
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "GOOGLE_GEMINI_BASE_URL": url,
        "GEMINI_API_KEY": "dummy",
        "OPENCODE_DISABLE_MODELS_FETCH": "1",
        "npm_config_offline": "true",  # or opencode tries for over a minute to fetch its plugin library
        "COPILOT_PROVIDER_BASE_URL": url,
        "COPILOT_MODEL": "scripted",
        "COPILOT_OFFLINE": "true",
    }


def take_turn(host, prompt, options, project, env):
    words = prompt.split() if host == "opencode" else [prompt]  # it puts an argument with spaces in quotation marks
    done = subprocess.run(
        [*TURNS[host], *words, *options],
        cwd=project,
        env=env | {"PWD": str(project)},
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=180,
    )
    assert done.returncode == 0, done.stdout
