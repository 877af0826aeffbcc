//! How many processors the process may use: its affinity mask, and its control group's quota.
//! The standard library rounds a quota down, which would waste up to half of it.

use rustix::process::getpid;
use rustix::thread::sched_getaffinity;
use std::ffi::OsStr;
use std::os::unix::ffi::OsStrExt;
use std::path::Path;

/// Under a small quota two workers still run at once until it is spent, and neither waits behind
/// the other's callback. As in Go.
const FEWEST: u32 = 2;

/// Reads the figures afresh.
pub fn count() -> u32 {
    let allowed = sched_getaffinity(Some(getpid())).map_or(u32::MAX >> 16, |mask| mask.count());
    let groups = std::fs::read("/proc/self/cgroup").unwrap_or_default();
    quota(Path::new("/sys/fs/cgroup"), &groups).map_or(allowed, |quota| quota.min(allowed)).max(FEWEST)
}

/// The least quota of our group and those above it, rounded up. In a container the top of `mount`
/// is our own group, and the folders below it that `groups` names may not exist.
fn quota(mount: &Path, groups: &[u8]) -> Option<u32> {
    let least_for = |line: &[u8]| {
        let mut fields = line.splitn(3, |&byte| byte == b':').skip(1);
        let (controllers, group) = (fields.next()?, Path::new(OsStr::from_bytes(fields.next()?)));
        let (top, files): (_, &[_]) = match controllers {
            b"" => (mount.to_owned(), &["cpu.max"]),
            _ if controllers.split(|&byte| byte == b',').any(|name| name == b"cpu") => {
                (mount.join("cpu"), &["cpu.cfs_quota_us", "cpu.cfs_period_us"])
            }
            _ => return None,
        };
        group
            .strip_prefix("/")
            .ok()?
            .ancestors()
            .filter_map(|group| read_quota(&top.join(group), files))
            .min()
    };
    groups.split(|&byte| byte == b'\n').filter_map(least_for).min()
}

/// The files hold the quota and its period. No quota is `max` or -1.
fn read_quota(folder: &Path, files: &[&str]) -> Option<u32> {
    let texts = files.iter().map(|file| std::fs::read_to_string(folder.join(file)).ok());
    let text: String = texts.collect::<Option<_>>()?;
    let mut numbers = text.split_whitespace().map(|word| word.parse::<u64>().ok().filter(|&n| n > 0));
    numbers.next()??.div_ceil(numbers.next()??).try_into().ok()
}

#[cfg(all(test, not(loom)))]
mod tests {
    use super::*;

    #[test]
    fn the_least_quota_above_us_counts_and_is_rounded_up() {
        let mount = std::env::temp_dir().join(format!("skynet-quota-{}", std::process::id()));
        let files = [
            ("cpu.max", "max 100000\n"),
            ("pod/cpu.max", "390000 100000\n"),
            ("pod/game/cpu.max", "800000 100000\n"),
            ("exact/cpu.max", "300000 100000\n"),
            ("cpu/cpu.cfs_quota_us", "190000\n"),
            ("cpu/cpu.cfs_period_us", "100000\n"),
            ("cpu/free/cpu.cfs_quota_us", "-1\n"),
            ("cpu/free/cpu.cfs_period_us", "100000\n"),
        ];
        for (path, text) in files.map(|(path, text)| (mount.join(path), text)) {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        let lines = [
            "0::/\n",
            "0::/pod/game\n",
            "0::/exact\n",
            "3:cpuset:/\n",
            "4:cpu,cpuacct:/free\n0::/\n",
            "1:cpu:/docker/id\n",
        ];
        let quotas = lines.map(|groups| quota(&mount, groups.as_bytes()));
        std::fs::remove_dir_all(mount).unwrap();
        assert_eq!(quotas, [None, Some(4), Some(3), None, Some(2), Some(2)]);
    }
}
