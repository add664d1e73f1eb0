//! A folder that behaves as a bucket does, except that it keeps one version of a key.

use std::fs::{self, File, Metadata};
use std::io::{self, BufWriter, ErrorKind, Read, Write};
use std::ops::Range;
use std::os::unix::fs::{FileExt, MetadataExt, PermissionsExt};
use std::path::{Path, PathBuf};
use std::thread::JoinHandle;
use std::time::Duration;

use bytes::Bytes;
use tempfile::NamedTempFile;

use crate::error::{Error, Result, found};
use crate::store::{NANOS_PER_SECOND, Store, Upload, Version, Visit};

/// Starts the name of a file that is still being written. Listings leave those out.
const UNFINISHED: &str = ".unfinished-";
const FOLDER_TRIES: usize = 100;
const SYNC_BYTES: usize = 4 << 20;
const ABANDONED_AFTER: Duration = Duration::from_secs(3600);

/// A folder on this machine, as a store.
pub struct Folder {
    root: PathBuf,
    /// A folder that no link is followed to.
    shunned: Option<PathBuf>,
}

impl Folder {
    /// The folder need not exist before the first write.
    pub fn new(root: impl AsRef<Path>) -> Self {
        let root = root.as_ref();
        Self { root: std::path::absolute(root).unwrap_or_else(|_| root.to_owned()), shunned: None }
    }

    /// The same without the links that lead into another folder or above it, as from landing to the lake.
    pub fn apart_from(self, other: impl AsRef<Path>) -> Self {
        Self { shunned: Some(other.as_ref().to_owned()), ..self }
    }

    /// Whether following a link in a folder would list that folder again, or the shunned one.
    fn leads_astray(&self, folder: &Path, link: &Path) -> bool {
        let Ok(target) = link.canonicalize() else { return false };
        let shunned = self.shunned.as_ref().and_then(|shunned| shunned.canonicalize().ok());
        folder.canonicalize().is_ok_and(|folder| folder.starts_with(&target))
            || shunned.is_some_and(|shunned| target.starts_with(&shunned) || shunned.starts_with(&target))
    }

    fn path(&self, key: &str) -> Result<PathBuf> {
        if key.starts_with('/') || key.split('/').any(|name| name == "..") {
            return Err(Error::unavailable(key, "the key leads out of the folder"));
        }
        Ok(self.root.join(key))
    }

    /// The names in a folder that start with `start`, in the order of their keys. A folder's ends in `/`.
    fn names(&self, folder: &str, start: &str) -> Result<Vec<Box<str>>> {
        let path = self.path(folder)?;
        let mut names = Vec::new();
        for entry in found(fs::read_dir(&path).map_err(at(&path)))?.into_iter().flatten() {
            let entry = entry.map_err(at(&path))?;
            let mut name = entry.file_name().to_string_lossy().into_owned();
            if name.starts_with(start) && !name.starts_with(UNFINISHED) && name != "lost+found" {
                let kind = entry.file_type().map_err(at(&path))?;
                if kind.is_symlink() && self.leads_astray(&path, &entry.path()) {
                    continue;
                }
                let is_folder = kind.is_dir() || (kind.is_symlink() && entry.path().is_dir());
                if is_folder && entry.file_name().to_str().is_some() {
                    name.push('/');
                }
                names.push(name.into_boxed_str());
            }
        }
        names.sort_unstable();
        Ok(names)
    }

    fn walk(&self, folder: &str, start: &str, visit: Visit<String>) -> Result<()> {
        for name in self.names(folder, start)? {
            let key = format!("{folder}{name}");
            if key.ends_with('/') {
                self.walk(&key, "", visit)?;
            } else {
                visit(key)?;
            }
        }
        Ok(())
    }

    fn version_of(&self, key: String) -> Result<Option<Version>> {
        let path = self.path(&key)?;
        let metadata = match found(fs::metadata(&path).map_err(at(&path)))? {
            // It is listed all the same, so that `open` can say what is wrong with it.
            None if is_garbled(&key) => fs::metadata(&self.root).ok(),
            metadata => metadata.filter(Metadata::is_file),
        };
        Ok(metadata.map(|metadata| version(key, &metadata)))
    }

    fn begin(&self, key: &str) -> Result<(NamedTempFile, PathBuf)> {
        let path = self.path(key)?;
        let mut builder = tempfile::Builder::new();
        builder.prefix(UNFINISHED).permissions(fs::Permissions::from_mode(0o666));
        let file = with_parent(&path, |parent| builder.tempfile_in(parent));
        Ok((file.map_err(|cause| failed(&path, &cause))?, path))
    }
}

/// Runs a step that needs the folder of `path`, which a concurrent delete may just have pruned.
fn with_parent<T>(path: &Path, step: impl Fn(&Path) -> io::Result<T>) -> io::Result<T> {
    let parent = path.parent().unwrap_or(path);
    for _ in 0..FOLDER_TRIES {
        match step(parent) {
            Err(error) if error.kind() == ErrorKind::NotFound => {}
            outcome => return outcome,
        }
        match fs::create_dir_all(parent) {
            // A folder that is pruned midway gives either. Neither may pass for the step's own answer.
            Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::AlreadyExists) => {}
            made => made?,
        }
    }
    step(parent)
}

fn is_garbled(key: &str) -> bool {
    key.contains(char::REPLACEMENT_CHARACTER)
}

fn show(path: &Path) -> String {
    path.display().to_string()
}

fn failed(path: &Path, cause: &io::Error) -> Error {
    match cause.kind() {
        ErrorKind::PermissionDenied => Error::Denied { place: show(path), cause: cause.to_string() },
        _ => Error::unavailable(show(path), cause),
    }
}

fn at(path: &Path) -> impl Fn(io::Error) -> Error {
    move |cause| match cause.kind() {
        ErrorKind::NotFound | ErrorKind::NotADirectory => Error::NotFound(show(path)),
        _ => failed(path, &cause),
    }
}

fn version(key: String, metadata: &Metadata) -> Version {
    let nanos = |seconds: i64, fraction| seconds.saturating_mul(NANOS_PER_SECOND).saturating_add(fraction);
    let modified = nanos(metadata.mtime(), metadata.mtime_nsec());
    // The change time gives away an overwrite that kept both size and modification time.
    let arrived = nanos(metadata.ctime(), metadata.ctime_nsec());
    let size = metadata.len();
    Version {
        key,
        id: format!("{modified}-{arrived}-{size}"),
        size,
        modified,
        arrived,
        etag: None,
        is_latest: true,
    }
}

impl Store for Folder {
    fn url(&self, key: &str) -> String {
        show(&self.root.join(key))
    }

    fn list(&self, prefix: &str) -> Result<Vec<String>> {
        let mut keys = Vec::new();
        self.each_key(prefix, &mut |key| {
            keys.push(key);
            Ok(())
        })?;
        Ok(keys)
    }

    fn folders(&self, prefix: &str) -> Result<Vec<String>> {
        let names = self.names(prefix, "")?;
        let mut folders: Vec<_> =
            names.iter().filter_map(|name| name.strip_suffix('/')).map(str::to_owned).collect();
        folders.sort_unstable();
        Ok(folders)
    }

    fn versions(&self, prefix: &str) -> Result<Vec<Version>> {
        self.list(prefix)?.into_iter().filter_map(|key| self.version_of(key).transpose()).collect()
    }

    fn each_key(&self, prefix: &str, visit: Visit<String>) -> Result<()> {
        let (folder, start) = prefix.split_at(prefix.rfind('/').map_or(0, |slash| slash + 1));
        self.walk(folder, start, visit)
    }

    fn each_history(&self, prefix: &str, visit: Visit<Vec<Version>>) -> Result<()> {
        self.each_key(prefix, &mut |key| match self.version_of(key)? {
            Some(version) => visit(vec![version]),
            None => Ok(()),
        })
    }

    fn open(&self, wanted: &Version) -> Result<Box<dyn Read + Send>> {
        let path = self.path(&wanted.key)?;
        if is_garbled(&wanted.key) && !path.exists() {
            return Err(Error::unavailable(show(&path), "the name is not UTF-8; rename it"));
        }
        let reader = Unchanged { file: File::open(&path).map_err(at(&path))?, version: wanted.clone() };
        match reader.is_unchanged().map_err(at(&path))? {
            true => Ok(Box::new(reader)),
            false => Err(Error::NotFound(format!("that version of {}", show(&path)))),
        }
    }

    fn get(&self, key: &str) -> Result<Bytes> {
        let path = self.path(key)?;
        fs::read(&path).map(Bytes::from).map_err(at(&path))
    }

    fn get_range(&self, key: &str, range: Range<u64>) -> Result<Bytes> {
        let path = self.path(key)?;
        let mut body = vec![0; (range.end - range.start) as usize];
        File::open(&path).and_then(|file| file.read_exact_at(&mut body, range.start)).map_err(at(&path))?;
        Ok(body.into())
    }

    fn create(&self, key: &str, body: &[u8]) -> Result<bool> {
        let (mut file, path) = self.begin(key)?;
        file.write_all(body).and_then(|()| file.as_file().sync_data()).map_err(at(&path))?;
        match file.persist_noclobber(&path) {
            Ok(_) => Ok(true),
            Err(refusal) if refusal.error.kind() == ErrorKind::AlreadyExists => Ok(false),
            Err(refusal) => Err(failed(&path, &refusal.error)),
        }
    }

    fn upload(&self, key: &str) -> Result<Box<dyn Upload>> {
        let (file, path) = self.begin(key)?;
        Ok(Box::new(FileUpload {
            file: BufWriter::with_capacity(1 << 18, file),
            path,
            unsynced: 0,
            syncing: None,
        }))
    }

    fn copy(&self, from: &str, to: &str) -> Result<()> {
        let (source, target) = (self.path(from)?, self.path(to)?);
        // Objects are replaced, never changed in place, so a link is as good as a copy.
        match with_parent(&target, |_| fs::hard_link(&source, &target)) {
            Ok(()) => Ok(()),
            Err(error) if error.kind() == ErrorKind::AlreadyExists => Ok(()),
            // Some mounts have no links.
            Err(_) => self.overwrite(from, to),
        }
    }

    fn delete(&self, keys: &[String]) -> Result<()> {
        for key in keys {
            let path = self.path(key)?;
            found(fs::remove_file(&path).map_err(at(&path)))?;
            // A bucket has no empty folders.
            let mut folders = path.ancestors().skip(1).take_while(|folder| *folder != self.root);
            let _ = folders.try_for_each(fs::remove_dir);
        }
        Ok(())
    }

    fn tidy(&self, prefix: &str) {
        for entry in fs::read_dir(self.root.join(prefix)).into_iter().flatten().flatten() {
            let (name, metadata) = (entry.file_name().to_string_lossy().into_owned(), entry.metadata().ok());
            let age = metadata.as_ref().and_then(|metadata| metadata.modified().ok()?.elapsed().ok());
            if metadata.is_some_and(|metadata| metadata.is_dir()) {
                self.tidy(&format!("{prefix}{name}/"));
            } else if name.starts_with(UNFINISHED) && age.is_some_and(|age| age > ABANDONED_AFTER) {
                let _ = self.delete(&[format!("{prefix}{name}")]);
            }
        }
    }
}

/// Fails at the end of a file that was written to while it was read.
struct Unchanged {
    file: File,
    version: Version,
}

impl Unchanged {
    fn is_unchanged(&self) -> io::Result<bool> {
        Ok(version(String::new(), &self.file.metadata()?).id == self.version.id)
    }
}

impl Read for Unchanged {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let count = self.file.read(buffer)?;
        if count == 0 && !buffer.is_empty() && !self.is_unchanged()? {
            return Err(Error::unavailable(&self.version.key, "the file changed while it was read").into());
        }
        Ok(count)
    }
}

struct FileUpload {
    file: BufWriter<NamedTempFile>,
    path: PathBuf,
    unsynced: usize,
    syncing: Option<JoinHandle<io::Result<()>>>,
}

impl FileUpload {
    fn await_sync(&mut self) -> io::Result<()> {
        self.syncing.take().map_or(Ok(()), |syncing| syncing.join().unwrap_or(Err(ErrorKind::Other.into())))
    }
}

impl Write for FileUpload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // The disk works while the next rows are encoded, so that little is left for the end.
        if self.unsynced > SYNC_BYTES && self.syncing.as_ref().is_none_or(JoinHandle::is_finished) {
            self.await_sync()?;
            let file = self.file.get_ref().as_file().try_clone()?;
            (self.unsynced, self.syncing) = (0, Some(std::thread::spawn(move || file.sync_data())));
        }
        self.file.write(bytes).inspect(|count| self.unsynced += count)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.file.flush()
    }
}

impl Upload for FileUpload {
    fn finish(mut self: Box<Self>) -> Result<()> {
        let synced = self.await_sync();
        let failed = |cause: io::Error| failed(&self.path, &cause);
        let file = self.file.into_inner().map_err(|error| failed(error.into_error()))?;
        // After a power cut, the ledger must not list a part whose bytes never reached the disk.
        synced.and_then(|()| file.as_file().sync_data()).map_err(failed)?;
        file.persist(&self.path).map(drop).map_err(|refusal| failed(refusal.error))
    }
}
