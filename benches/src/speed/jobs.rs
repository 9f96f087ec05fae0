//! The renames that are timed.

use renym_benches::monorepo::name_of;

use crate::corpus::{Form, Release};

pub(super) struct Project {
    pub release: Release,
    /// What the daemon plans first, so that it is warm and has yet to see a job's target.
    pub unrelated_target: &'static str,
}

pub(super) struct Job {
    pub name: &'static str,
    pub project: &'static Project,
    pub target: &'static str,
    pub defining: &'static str,
    /// The file that changes before each warm plan. It uses the target.
    pub edited: &'static str,
}

impl Job {
    pub(super) fn word(&self) -> &'static str {
        name_of(self.target)
    }

    /// The offset of the target's name in the defining file's `text`.
    pub(super) fn definition(&self, text: &str) -> Option<usize> {
        let word = self.word();
        text.match_indices(word).map(|(at, _)| at).find(|&at| {
            (text[..at].ends_with("def ") || text[..at].ends_with("class "))
                && text[at + word.len()..].starts_with(['(', ':'])
        })
    }
}

const HOME_ASSISTANT: Project = Project {
    release: Release {
        name: "homeassistant",
        version: "2026.12.2",
        sha256: "ba1da4daddd82935861078a7dfd118e8e9565b0e0a38bc670c9aa559870ef6e6",
        form: Form::Wheel("3.14.2"),
    },
    unrelated_target: "homeassistant.util.color:color_name_to_rgb",
};

const DJANGO: Project = Project {
    release: Release {
        name: "django",
        version: "5.2.7",
        sha256: "e0f6f12e2551b1716a95a63a1366ca91bbcd7be059862c1b18f989b1da356cdd",
        form: Form::Source,
    },
    unrelated_target: "django.utils.text:camel_case_to_spaces",
};

pub(super) const JOBS: [Job; 5] = [
    Job {
        name: "rare",
        project: &HOME_ASSISTANT,
        target: "homeassistant.helpers.event:async_track_sunrise",
        defining: "homeassistant/helpers/event.py",
        edited: "homeassistant/helpers/event.py",
    },
    Job {
        name: "function",
        project: &HOME_ASSISTANT,
        target: "homeassistant.helpers.aiohttp_client:async_get_clientsession",
        defining: "homeassistant/helpers/aiohttp_client.py",
        edited: "homeassistant/components/geocaching/config_flow.py",
    },
    Job {
        name: "method",
        project: &HOME_ASSISTANT,
        target: "homeassistant.helpers.entity:Entity.async_write_ha_state",
        defining: "homeassistant/helpers/entity.py",
        edited: "homeassistant/components/template/number.py",
    },
    Job {
        name: "class",
        project: &HOME_ASSISTANT,
        target: "homeassistant.core:HomeAssistant",
        defining: "homeassistant/core.py",
        edited: "homeassistant/scripts/auth.py",
    },
    Job {
        name: "django",
        project: &DJANGO,
        target: "django.db.models.query:QuerySet.select_related",
        defining: "django/db/models/query.py",
        edited: "tests/basic/tests.py",
    },
];
