//! The project's packs, from the server of the page, and again after each save if that is `dev --serve`.

use rekindle::{Builder, Diagnostic, Kernel, Notice};
use wasm_bindgen::prelude::*;

use crate::Error;
use crate::zip::unzip;

#[wasm_bindgen(module = "/src/project.js")]
extern "C" {
    type Download;

    #[wasm_bindgen(catch, js_name = fetchProject)]
    async fn fetch_project(url: &str) -> Result<JsValue, JsValue>;

    #[wasm_bindgen(method)]
    fn take(this: &Download) -> Option<Vec<u8>>;

    #[wasm_bindgen(js_name = show)]
    fn show_text(level: &str, text: &str);
}

/// The packs that the command `bundle` has put into one zip.
pub struct Project {
    download: Download,
    files: Vec<(String, Vec<u8>)>,
}

impl Project {
    /// Downloads the zip. `dev --serve` has it as `project.zip`, beside the page.
    ///
    /// # Errors
    /// The server does not have it, or it is no zip.
    pub async fn fetch(url: &str) -> Result<Self, Error> {
        let download: Download = fetch_project(url).await?.unchecked_into();
        let files = unzip(&download.take().unwrap_or_default());
        let files = files.map_err(|error| Error::Browser(format!("{url} is no zip that `bundle` wrote: {error}")))?;
        Ok(Self { download, files })
    }

    /// Hands the packs over to `builder`, and has its notices [shown](show).
    pub fn attach<H: 'static>(&mut self, builder: Builder<H>) -> Builder<H> {
        builder.project_files(std::mem::take(&mut self.files)).on_notice(|notice| show(&notice))
    }

    /// Call it before each update. If `dev --serve` has sent newer packs, that update reloads them.
    pub fn follow<H: 'static>(&self, kernel: &Kernel<H>) {
        match self.download.take().map(|zip| unzip(&zip)) {
            Some(Ok(files)) => kernel.set_project_files(files),
            Some(Err(error)) => {
                show(&Notice::Problem(Diagnostic::error(format!("the new packs are damaged: {error}"))))
            }
            None => {}
        }
    }
}

impl std::fmt::Debug for Project {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        f.debug_struct("Project").finish_non_exhaustive()
    }
}

/// Writes a notice to the browser's console. Under `dev --serve`, an error also shows over the page, and in the terminal.
pub fn show(notice: &Notice) {
    show_text(notice.level().as_str(), &notice.to_string());
}
