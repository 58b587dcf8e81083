//! Compiled kernels on disk.
//!
//! An entry is code that this process will run, so it is read only from a folder that is private
//! to the user, and only if its checksum matches. Whatever goes wrong, the kernel is compiled anew.

use crate::env::{as_switch, setting};
use hmac_sha256::Hash;
use std::{
    fmt, fs,
    io::{self, Write},
    path::{Path, PathBuf},
    sync::atomic::{AtomicUsize, Ordering::Relaxed},
    time::SystemTime,
};

const DIGEST: usize = 32;

/// Beyond this many bytes, the entries that have been unused for longest go.
const MAX_BYTES: u64 = 256 << 20;
/// The least room that a file takes on a disk.
const BLOCK_BYTES: u64 = 4096;
/// A process looks at the cache's size at its first write, and again after so many.
const WRITES_BETWEEN_TRIMS: usize = 64;

/// The hash of everything that decides a compiler's output.
pub(super) struct Key([u8; DIGEST]);

impl Key {
    pub(super) fn of<'a>(parts: impl IntoIterator<Item = &'a str>) -> Self {
        let mut hash = Hash::new();
        for part in parts {
            hash.update(part.len().to_le_bytes());
            hash.update(part);
        }
        Self(hash.finalize())
    }

    fn file_name(&self) -> String {
        self.0.iter().map(|byte| format!("{byte:02x}")).collect()
    }

    /// It covers the key, so that an entry under another's name is refused too.
    fn checksum(&self, code: &[u8]) -> [u8; DIGEST] {
        let mut hash = Hash::new();
        hash.update(self.0);
        hash.update(code);
        hash.finalize()
    }
}

/// The entry that says which of a loop's schedules was the fastest.
pub(crate) struct Verdict(Key);

impl Verdict {
    /// `parts` are all that the answer depends on.
    pub(crate) fn about<'a>(parts: impl IntoIterator<Item = &'a str>) -> Self {
        Self(Key::of(["verdict"].into_iter().chain(parts)))
    }

    pub(crate) fn recall(&self) -> Option<usize> {
        Some(usize::from_le_bytes(Cache::of_user().read(&self.0)?.try_into().ok()?))
    }

    pub(crate) fn remember(&self, winner: usize) {
        _ = Cache::of_user().write(&self.0, &winner.to_le_bytes());
    }
}

pub(super) struct Cache {
    folder: Option<PathBuf>,
}

impl Cache {
    pub(super) fn of_user() -> Self {
        let root = match setting("OFFLOAD_CACHE").map(|asked| (as_switch(&asked), asked)) {
            Some((None, folder)) => Some(folder.into()),
            Some((Some(false), _)) => None,
            Some((Some(true), _)) | None => dirs::cache_dir().map(|all| all.join("offload")),
        };
        root.map_or(Self { folder: None }, |root| Self::under(&root))
    }

    /// The root may be open to others, so entries go in a folder of our own making.
    pub(super) fn under(root: &Path) -> Self {
        Self { folder: std::path::absolute(root.join("kernels")).ok() }
    }

    /// Loads the code stored under `key`, or else builds, stores and loads it.
    pub(super) fn load_or_build<T>(
        &self,
        key: &Key,
        build: impl FnOnce() -> Result<Vec<u8>, String>,
        load: impl Fn(&[u8]) -> Result<T, String>,
    ) -> Result<T, String> {
        if let Some(Ok(loaded)) = self.read(key).map(|code| load(&code)) {
            return Ok(loaded);
        }
        let code = build()?;
        _ = self.write(key, &code);
        load(&code)
    }

    fn read(&self, key: &Key) -> Option<Vec<u8>> {
        let mut file = fs::File::open(self.open().ok()?.join(key.file_name())).ok()?;
        // The open file is checked too, as the folder could have been swapped since.
        check_private(&file.metadata().ok()?).ok()?;
        let mut checksum = Vec::new();
        io::copy(&mut file, &mut checksum).ok()?;
        _ = file.set_modified(SystemTime::now());
        let code = checksum.split_off(DIGEST.min(checksum.len()));
        (checksum == key.checksum(&code)).then_some(code)
    }

    fn write(&self, key: &Key, code: &[u8]) -> io::Result<()> {
        let folder = self.open()?;
        let mut file = tempfile::NamedTempFile::new_in(folder)?;
        file.write_all(&key.checksum(code))?;
        file.write_all(code)?;
        file.persist(folder.join(key.file_name()))?;
        static WRITES: AtomicUsize = AtomicUsize::new(0);
        if WRITES.fetch_add(1, Relaxed).is_multiple_of(WRITES_BETWEEN_TRIMS) {
            self.trim(MAX_BYTES)?;
        }
        Ok(())
    }

    /// Keeps the most recently used entries that fit in `room` bytes. Other files are left alone.
    fn trim(&self, room: u64) -> io::Result<()> {
        let entries = fs::read_dir(self.open()?)?.filter_map(|entry| {
            let entry = entry.ok()?;
            let (name, metadata) = (entry.file_name().into_string().ok()?, entry.metadata().ok()?);
            let is_entry =
                name.len() == 2 * DIGEST && name.bytes().all(|it| it.is_ascii_hexdigit());
            is_entry.then_some((metadata.modified().ok()?, metadata.len(), entry.path()))
        });
        let (mut entries, mut total) = (entries.collect::<Vec<_>>(), 0);
        entries.sort();
        for (_, bytes, path) in entries.iter().rev() {
            total += bytes.next_multiple_of(BLOCK_BYTES);
            if total > room {
                // Another process may have been faster.
                _ = fs::remove_file(path);
            }
        }
        Ok(())
    }

    fn open(&self) -> io::Result<&Path> {
        let folder = self.folder.as_deref().ok_or(io::ErrorKind::NotFound)?;
        let mut builder = fs::DirBuilder::new();
        #[cfg(unix)]
        std::os::unix::fs::DirBuilderExt::mode(&mut builder, 0o700);
        builder.recursive(true).create(folder)?;
        check_private(&fs::metadata(folder)?)?;
        Ok(folder)
    }
}

#[cfg(unix)]
fn check_private(metadata: &fs::Metadata) -> io::Result<()> {
    use std::os::unix::fs::MetadataExt;
    // SAFETY: `geteuid` has no preconditions.
    if metadata.uid() != unsafe { libc::geteuid() } {
        return Err(io::Error::other("it belongs to another user"));
    }
    if metadata.mode() & 0o022 != 0 {
        return Err(io::Error::other("other users can write to it"));
    }
    Ok(())
}

/// Elsewhere a new file takes the access list of the user's folder.
#[cfg(not(unix))]
fn check_private(_: &fs::Metadata) -> io::Result<()> {
    Ok(())
}

impl fmt::Display for Cache {
    fn fmt(&self, out: &mut fmt::Formatter) -> fmt::Result {
        let Some(folder) = self.folder.as_deref().map(Path::display) else {
            return out.write_str("none; set OFFLOAD_CACHE to a folder of your own");
        };
        match self.open().and_then(tempfile::tempfile_in) {
            Ok(_) => write!(out, "{folder}"),
            Err(error) => write!(
                out,
                "{folder} cannot take new kernels ({error}); set OFFLOAD_CACHE to a folder of your own"
            ),
        }
    }
}

#[cfg(all(test, unix))]
mod tests {
    use super::*;
    use std::{cell::Cell, os::unix::fs::PermissionsExt, thread};

    const CODE: &[u8] = &[7; 5000];

    /// Fetches `CODE` under `name`, and says whether it had to be built.
    fn builds(cache: &Cache, name: &str) -> bool {
        let built = Cell::new(false);
        let build = || {
            built.set(true);
            Ok(CODE.to_vec())
        };
        let load = |code: &[u8]| {
            assert_eq!(code, CODE, "damaged code reached the loader");
            Ok(())
        };
        cache.load_or_build(&Key::of([name]), build, load).unwrap();
        built.get()
    }

    fn entry(root: &Path, name: &str) -> PathBuf {
        root.join("kernels").join(Key::of([name]).file_name())
    }

    fn chmod(path: &Path, mode: u32) {
        fs::set_permissions(path, fs::Permissions::from_mode(mode)).unwrap();
    }

    #[test]
    fn a_warm_start_builds_nothing() {
        let root = tempfile::tempdir().unwrap();
        assert!(builds(&Cache::under(root.path()), "a"));
        assert!(!builds(&Cache::under(root.path()), "a"));
        assert!(builds(&Cache::under(root.path()), "b"));
        let mode = fs::metadata(root.path().join("kernels")).unwrap().permissions().mode();
        assert_eq!(mode & 0o777, 0o700);
    }

    #[test]
    fn a_full_cache_loses_what_has_been_unused_for_longest() {
        let root = tempfile::tempdir().unwrap();
        let (cache, other) = (Cache::under(root.path()), root.path().join("kernels/notes"));
        for (age, name) in ["a", "b", "c"].into_iter().enumerate() {
            assert!(builds(&cache, name));
            let then = SystemTime::UNIX_EPOCH + std::time::Duration::from_secs(age as u64);
            fs::File::open(entry(root.path(), name)).unwrap().set_modified(then).unwrap();
        }
        fs::write(&other, [0; 50_000]).unwrap();
        assert!(!builds(&cache, "a"));
        cache.trim(4 * BLOCK_BYTES).unwrap();
        assert_eq!(["a", "b", "c"].map(|it| entry(root.path(), it).exists()), [true, false, true]);
        assert!(other.exists());
    }

    #[test]
    fn parts_of_a_key_do_not_run_together() {
        assert_ne!(Key::of(["ab", "c"]).0, Key::of(["a", "bc"]).0);
    }

    #[test]
    fn a_damaged_entry_is_replaced() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::under(root.path());
        assert!(builds(&cache, "a") && builds(&cache, "b"));
        let whole = fs::read(entry(root.path(), "a")).unwrap();
        let mut flipped = whole.clone();
        flipped[999] ^= 1;
        let misnamed = fs::read(entry(root.path(), "b")).unwrap();
        for damaged in [&[], &whole[..9], &whole[..4000], &flipped, &misnamed] {
            fs::write(entry(root.path(), "a"), damaged).unwrap();
            assert!(builds(&cache, "a"));
            assert!(!builds(&cache, "a"));
        }
    }

    #[test]
    fn an_entry_that_does_not_load_is_rebuilt() {
        let root = tempfile::tempdir().unwrap();
        let (cache, key) = (Cache::under(root.path()), Key::of(["a"]));
        cache.write(&key, b"old").unwrap();
        let load = |code: &[u8]| if code == b"new" { Ok(()) } else { Err("stale".to_owned()) };
        assert_eq!(cache.load_or_build(&key, || Ok(b"new".to_vec()), load), Ok(()));
    }

    #[test]
    fn what_others_could_have_written_is_not_read() {
        let root = tempfile::tempdir().unwrap();
        let (cache, folder) = (Cache::under(root.path()), root.path().join("kernels"));
        assert!(builds(&cache, "a"));
        chmod(&entry(root.path(), "a"), 0o666);
        assert!(builds(&cache, "a"));
        chmod(&folder, 0o777);
        assert!(builds(&cache, "a"));
        assert!(cache.to_string().contains("other users can write"));
        chmod(&folder, 0o700);
        assert!(!builds(&cache, "a"));
        // Only root can give a folder away.
        if std::os::unix::fs::chown(&folder, Some(54_321), None).is_ok() {
            assert!(builds(&cache, "a"));
            assert!(cache.to_string().contains("another user"));
        }
    }

    #[test]
    fn a_cache_that_cannot_be_written_fails_nothing() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::under(root.path());
        assert!(builds(&cache, "a"));
        chmod(&root.path().join("kernels"), 0o500);
        assert!(!builds(&cache, "a") && builds(&cache, "b"));
        chmod(&root.path().join("kernels"), 0o700);

        let under_a_file = Cache::under(&entry(root.path(), "a"));
        assert!(builds(&under_a_file, "a") && builds(&under_a_file, "a"));
    }

    #[test]
    fn writers_and_readers_can_race() {
        let root = tempfile::tempdir().unwrap();
        let cache = Cache::under(root.path());
        cache.write(&Key::of(["a"]), CODE).unwrap();
        thread::scope(|scope| {
            for _ in 0..4 {
                scope.spawn(|| {
                    for _ in 0..25 {
                        cache.write(&Key::of(["a"]), CODE).unwrap();
                        assert!(!builds(&cache, "a"));
                    }
                });
            }
        });
        assert_eq!(fs::read_dir(root.path().join("kernels")).unwrap().count(), 1);
    }
}
