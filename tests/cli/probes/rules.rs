//! When probes run, and when they do not.

use super::User;

#[test]
fn the_script_beside_a_log_is_used_only_if_no_other_fits() {
    let user = User::new();
    user.job("echo ${#}x${y!}").submit();
    let is_unknown = || user.run(&["explain", "--fix", "job.log"]).stderr.contains("not known");
    assert!(!is_unknown());
    user.write("other.sh", user.read("job.sh"));
    assert!(is_unknown());
}
