//! Tests against real servers, one subject a file.

/// Makes a test for the module and one for the script out of each function, which takes the way.
/// A function that is marked `module_needs_7` or `both_need_7` is ignored on Redis 6.2 for those ways.
macro_rules! both_ways {
    ($($test:ident $(: $needs:ident)?,)*) => {
        mod module {
            $(both_ways!(@Module $test $($needs)?);)*
        }

        mod script {
            $(both_ways!(@Script $test $($needs)?);)*
        }
    };
    (@Script $test:ident module_needs_7) => {
        both_ways!(@Script $test);
    };
    (@$way:ident $test:ident $needs:ident) => {
        #[test]
        #[cfg_attr(feature = "redis-6", ignore = "needs Redis 7.0")]
        fn $test() {
            super::$test(harness::Way::$way);
        }
    };
    (@$way:ident $test:ident) => {
        #[test]
        fn $test() {
            super::$test(harness::Way::$way);
        }
    };
}

mod acl;
mod changes;
mod cluster;
mod details;
mod error_replies;
mod exactness;
mod following;
mod globs;
mod history_batches;
mod history_gaps;
mod history_harm;
mod history_limits;
mod history_model;
mod history_scale;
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
