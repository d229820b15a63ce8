//! The dashboard's files, and what a browser may ask for.
//!
//! A page trades the token in its link for a key, which it stores for other tabs and for the host's
//! next start. While the host is down, any program can take its port and be given that key. So the
//! key opens only what the dashboard does, and none of that takes code.

/// Answers with the key.
pub(crate) const KEY_OPERATION: &str = "dashboard_key";

/// What the key opens.
pub(crate) const OPERATIONS: [&str; 15] = [
    "status",
    "values",
    "set_values",
    "profile",
    "edit_profile",
    "apply_profile",
    "timeline",
    "rewind",
    "replay",
    "play_pause",
    "play_resume",
    "scenario_status",
    "results",
    "result",
    "artifact",
];

const SCRIPT: &str = "text/javascript; charset=utf-8";

/// Each with its route and its type.
pub(crate) const FILES: [(&str, &str, &str); 13] = [
    ("/", "text/html; charset=utf-8", include_str!("../dashboard/index.html")),
    ("/style.css", "text/css; charset=utf-8", include_str!("../dashboard/style.css")),
    ("/api.js", SCRIPT, include_str!("../dashboard/api.js")),
    ("/chart.js", SCRIPT, include_str!("../dashboard/chart.js")),
    ("/health.js", SCRIPT, include_str!("../dashboard/health.js")),
    ("/host.js", SCRIPT, include_str!("../dashboard/host.js")),
    ("/main.js", SCRIPT, include_str!("../dashboard/main.js")),
    ("/markdown.js", SCRIPT, include_str!("../dashboard/markdown.js")),
    ("/page.js", SCRIPT, include_str!("../dashboard/page.js")),
    ("/place.js", SCRIPT, include_str!("../dashboard/place.js")),
    ("/results.js", SCRIPT, include_str!("../dashboard/results.js")),
    ("/timeline.js", SCRIPT, include_str!("../dashboard/timeline.js")),
    ("/values.js", SCRIPT, include_str!("../dashboard/values.js")),
];
