//! The weights file: from a folder, or from Hugging Face by way of its usual cache.

use std::fs::{self, File};
use std::io::{Read, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;
use std::{env, iter};

use anyhow::{Context, Result, ensure};
use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use ring::digest::{SHA256, digest};
use ureq::tls::{RootCerts, TlsConfig};

const MODEL: &str = "timm/resnet18.a1_in1k";
const REVISION: &str = "491b427b45c94c7fb0e78b5474cc919aff584bbf";
const FILE: &str = "model.safetensors";
const BYTES: u64 = 46_807_446;
const CHECKSUM: &str = "80c49dee3da4822c009c5a7fe591e9223c5a2cfcf95a4067ca4dfb5a7b89c612";

/// The checked contents of the file in `folder`.
pub fn read_folder(folder: &Path) -> Result<Vec<u8>> {
    let path = folder.join(FILE);
    let read = || read_checked(File::open(&path)?);
    read().with_context(|| format!("cannot use {} as the weights of {MODEL}", path.display()))
}

/// The checked contents of the cached file, which is downloaded if it is missing or damaged.
pub fn fetch() -> Result<Vec<u8>> {
    let model = format!("models--{}", MODEL.replace('/', "--"));
    let folder = cache()?.join(model).join("snapshots").join(REVISION);
    match read_folder(&folder) {
        Ok(bytes) => return Ok(bytes),
        Err(error) if is_on("HF_HUB_OFFLINE") => return Err(error.context("HF_HUB_OFFLINE is set")),
        Err(error) if folder.join(FILE).exists() => eprintln!("note: {error:#}"),
        Err(_) => {}
    }
    let endpoint = variable("HF_ENDPOINT").unwrap_or("https://huggingface.co".into());
    let endpoint = endpoint.trim_end_matches('/');
    let url = format!("{endpoint}/{MODEL}/resolve/{REVISION}/{FILE}");
    eprintln!("Downloading {MODEL} to {}", folder.display());
    let bytes = download(&url).with_context(|| {
        format!("cannot download {url} (--weights takes a folder with that file)")
    })?;
    if let Err(error) = store(&folder, &bytes) {
        eprintln!("note: cannot keep the weights for next time: {error}");
    }
    Ok(bytes)
}

fn download(url: &str) -> Result<Vec<u8>> {
    let seconds = variable("HF_HUB_DOWNLOAD_TIMEOUT").and_then(|text| text.parse::<u32>().ok());
    let patience = Some(Duration::from_secs(seconds.unwrap_or(30).into()));
    // ring lacks post-quantum key exchange, which a public file with a known checksum does not
    // need. The call fails only if it has been made before.
    #[allow(deprecated)]
    let _ = rustls::crypto::ring::default_provider().install_default();
    let tls = TlsConfig::builder().root_certs(RootCerts::PlatformVerifier);
    let config = ureq::config::Config::builder()
        .tls_config(tls.build())
        .timeout_connect(patience)
        .timeout_recv_response(patience)
        .timeout_recv_body(Some(Duration::from_secs(3600)));
    let mut request = config.build().new_agent().get(url);
    if let Some(token) = variable("HF_TOKEN") {
        request = request.header("Authorization", format!("Bearer {token}"));
    }
    let body = request.call()?.into_body().into_reader();
    let style = ProgressStyle::with_template("{wide_bar} {bytes} of {total_bytes}, {eta} left")?;
    let bar = match is_on("HF_HUB_DISABLE_PROGRESS_BARS") {
        true => ProgressBar::hidden(),
        false => ProgressBar::new(BYTES).with_style(style),
    };
    read_checked(bar.with_finish(ProgressFinish::AndClear).wrap_read(body))
}

/// Reads no more than it takes to tell that a file is too long.
fn read_checked(source: impl Read) -> Result<Vec<u8>> {
    let mut bytes = Vec::new();
    let len = source.take(BYTES + 1).read_to_end(&mut bytes)? as u64;
    ensure!(len <= BYTES, "it has more than the right {BYTES} bytes");
    ensure!(len == BYTES, "it ends after {len} of {BYTES} bytes");
    let sum = digest(&SHA256, &bytes);
    let sum: String = sum.as_ref().iter().map(|x| format!("{x:02x}")).collect();
    ensure!(
        sum == CHECKSUM,
        "it is damaged or of another model: its SHA-256 is {sum}, not {CHECKSUM}"
    );
    Ok(bytes)
}

/// The file appears whole or not at all.
fn store(folder: &Path, bytes: &[u8]) -> Result<()> {
    fs::create_dir_all(folder)?;
    // Unlike a plain temporary file it gets the usual permissions, as a cache may be shared.
    let mut file = tempfile::Builder::new().make_in(folder, |path| File::create_new(path))?;
    file.write_all(bytes)?;
    file.persist(folder.join(FILE))?;
    Ok(())
}

/// Where Hugging Face's own tools keep models, on every system.
fn cache() -> Result<PathBuf> {
    let named = [
        ("HF_HUB_CACHE", ""),
        ("HF_HOME", "hub"),
        ("XDG_CACHE_HOME", "huggingface/hub"),
    ];
    let folders = (named.into_iter())
        .map(|(name, below)| (env::var_os(name).map(PathBuf::from), below))
        .chain(iter::once((env::home_dir(), ".cache/huggingface/hub")));
    folders
        .filter_map(|(folder, below)| Some((folder?, below)))
        .find(|(folder, _)| !folder.as_os_str().is_empty())
        .map(|(folder, below)| folder.join(below))
        .context("there is no home folder to download to: set HF_HOME, or pass --weights")
}

fn variable(name: &str) -> Option<String> {
    env::var(name).ok().filter(|value| !value.is_empty())
}

fn is_on(name: &str) -> bool {
    variable(name).is_some_and(|value| ["1", "on", "yes", "true"].contains(&&*value.to_lowercase()))
}
