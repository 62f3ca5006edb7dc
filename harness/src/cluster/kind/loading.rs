//! Brings image archives into the engine, and into the containerd of a node.

use std::{fs::File, path::Path};

use crate::cluster::docker::{self, cli, exec};
use crate::command::Run;
use crate::error::{AtPath, Attempt, Result};
use crate::toolchain::{Image, KindImages, Toolchain};
use crate::{digest, files, wait};

/// The names of the images on a node.
pub async fn images_in(node: &str) -> Result<Vec<String>> {
    let listed = exec(node).args(["ctr", "--namespace=k8s.io", "images", "list", "--quiet"]).text().await?;
    Ok(listed.lines().map(Into::into).collect())
}

/// The one that pods use: a node on ZFS or under rootless Docker may have another than the default.
fn snapshotter_in(configuration: &str) -> Option<&str> {
    let values = configuration.lines().filter_map(|line| line.trim().strip_prefix("snapshotter = "));
    values.map(|value| value.trim_matches(['"', '\''])).find(|name| !name.is_empty())
}

pub async fn import_archive(node: &str, archive: &Path) -> Result<()> {
    let configuration = exec(node).args(["containerd", "config", "dump"]).text().await?;
    let mut import = exec(node);
    import.args(["ctr", "--namespace=k8s.io", "images", "import", "--all-platforms"]);
    import.args(snapshotter_in(&configuration).map(|name| format!("--snapshotter={name}"))).arg("-");
    import.bytes_from(File::open(archive).at(archive)?).await.map(drop).attempt(format!("load {} into {node}", archive.display()))
}

pub async fn import(node: &str, image: &Image) -> Result<()> {
    match import_archive(node, &image.archive).await {
        Err(error) => image.discard_if_damaged().await.and(Err(error)),
        done => done,
    }
}

async fn lock(toolchain: &Toolchain, image: &Image) -> Result<File> {
    files::lock(toolchain.cache.join("locks").join(format!("engine-{}", files::name(&image.archive)))).await
}

/// Makes sure that the engine has the image, and returns the name to run.
pub async fn provide(toolchain: &Toolchain, image: &Image) -> Result<String> {
    let name = if image.preload.is_empty() { image.name.clone() } else { format!("{}-loaded", image.name) };
    let _lock = lock(toolchain, image).await?;
    if !docker::has_image(&name).await {
        tracing::info!(image = image.name, "loading into Docker");
        // Beforehand, because the containerd store keeps an image that it could not unpack.
        image.discard_if_damaged().await?;
        cli().args(["load", "--quiet"]).bytes_from(File::open(&image.archive).at(&image.archive)?).await?;
        if !image.preload.is_empty() {
            preload(&image.name, &image.preload, &name).await?;
        }
    }
    Ok(name)
}

/// The node image to run, with Argo CD inside if it is an assembled one. A published image may delete files of its
/// lower layers, which an unpacked copy inside another image cannot record.
pub async fn provide_node(toolchain: &Toolchain, images: &KindImages) -> Result<String> {
    let plain = provide(toolchain, &images.node).await?;
    if images.node.preload.is_empty() {
        return Ok(plain);
    }
    let name = format!("{}-argocd-{}", images.node.name, digest::short(&images.argocd.name));
    let _lock = lock(toolchain, &images.node).await?;
    if !docker::has_image(&name).await {
        preload(&plain, std::slice::from_ref(&images.argocd), &name).await?;
    }
    Ok(name)
}

/// Unpacks pod images inside a node image once, so that no cluster has to.
async fn preload(node: &str, images: &[Image], name: &str) -> Result<()> {
    let builder = format!("syncproof-preload-{}", digest::short(name));
    docker::remove_container(&builder).await?;
    let options = ["--detach", "--privileged", "--network=none", "--entrypoint=containerd"];
    cli().arg("run").args(options).args(["--name", &builder, node]).text().await?;
    let outcome = fill_and_commit(&builder, node, images, name).await;
    docker::remove_container(&builder).await.and(outcome)
}

async fn fill_and_commit(builder: &str, node: &str, images: &[Image], name: &str) -> Result<()> {
    wait::until("containerd in the node image", || images_in(builder)).await?;
    for image in images {
        import(builder, image).await?;
    }
    docker::script(builder, "lighten", &[]).await?;
    cli().args(["stop", builder]).text().await?;
    let entrypoint = docker::inspect("image", node, "ENTRYPOINT {{json .Config.Entrypoint}}").await?;
    cli().args(["commit", "--change", &entrypoint, builder, name]).text().await.map(drop)
}

#[cfg(test)]
mod tests {
    use super::snapshotter_in;

    #[test]
    fn the_snapshotter_is_the_first_that_is_named_in_either_version_of_the_configuration() {
        let second = "[cri.containerd.default_runtime]\n  snapshotter = \"\"\n[cri.containerd]\n  snapshotter = \"native\"\n";
        let third = "[cri.images]\n  snapshotter = 'fuse-overlayfs'\n[transfer]\n  snapshotter = 'overlayfs'\n";
        assert_eq!([second, third, ""].map(snapshotter_in), [Some("native"), Some("fuse-overlayfs"), None]);
    }
}
