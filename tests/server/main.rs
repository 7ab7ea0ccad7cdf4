//! Tests against real servers, one subject a file.

/// Makes a test for the module and one for the script out of each function, which takes the way.
macro_rules! both_ways {
    ($($test:ident,)*) => {
        mod module {
            $(#[test]
            fn $test() {
                super::$test(harness::Way::Module);
            })*
        }

        mod script {
            $(#[test]
            fn $test() {
                super::$test(harness::Way::Script);
            })*
        }
    };
}

mod acl;
mod cluster;
mod details;
mod error_replies;
mod exactness;
mod following;
mod globs;
mod history_limits;
mod history_model;
mod history_writes;
mod install;
mod late_entries;
mod like_built_in_reads;
mod memory;
mod metadata;
mod options;
mod property;
mod recovery;
mod safe_defaults;
mod script;
mod server_features;
mod settings;
mod silent_guest;
mod snapshots;
mod test_builds;
mod time;
mod transcripts;
mod waiting;
mod waiting_chaos;
mod waiting_faults;
mod waiting_tracked;
