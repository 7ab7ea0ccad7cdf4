//! Tests the packages under clients/, each through an adapter that `make test-clients` has built.

/// Makes a test for each of the drivers out of each function, which takes the driver's name.
macro_rules! for_drivers {
    ($drivers:tt: $($(#[$attribute:meta])? $test:ident),* $(,)?) => {
        $(mod $test {
            for_drivers!(@ $test [$($attribute)?] $drivers);
        })*
    };
    (@ $test:ident $attribute:tt [$($driver:ident),*]) => {
        $(for_drivers!(@@ $test $attribute $driver);)*
    };
    (@@ $test:ident [$($attribute:meta)?] $driver:ident) => {
        #[test]
        $(#[$attribute])?
        fn $driver() {
            super::$test(stringify!($driver));
        }
    };
}

/// For what a transport does, in the packages that assemble pages: across slots, or with `keep`.
macro_rules! every_assembling_driver {
    ($([$($more:ident),*])? $($(#[$attribute:meta])? $test:ident),* $(,)?) => {
        for_drivers!([
            python_redis, python_asyncio, python_valkey, python_valkey_asyncio, node_ioredis, node_iovalkey,
            node_redis, go_redis, java_jedis, java_lettuce, java_lettuce_reactor, java_spring_lettuce,
            java_spring_jedis, java_redisson $($(, $more)*)?
        ]: $($(#[$attribute])? $test),*);
    };
}

/// For what their planners do, which is the same on every driver.
macro_rules! every_assembling_language {
    ($([$more:ident])? $($(#[$attribute:meta])? $test:ident),* $(,)?) => {
        for_drivers!([python_redis, node_ioredis, go_redis, java_lettuce $(, $more)?]: $($(#[$attribute])? $test),*);
    };
}

macro_rules! every_driver {
    ($($tests:tt)*) => { every_assembling_driver!([rust_blocking, rust_tokio] $($tests)*); };
}

macro_rules! every_language {
    ($($tests:tt)*) => { every_assembling_language!([rust_blocking] $($tests)*); };
}

/// For how readers are run, which differs between a language's blocking and its asynchronous pager.
macro_rules! every_runtime {
    ($($(#[$attribute:meta])? $test:ident),* $(,)?) => {
        for_drivers!([
            python_redis, python_asyncio, node_ioredis, go_redis, java_jedis, java_lettuce_reactor, rust_blocking,
            rust_tokio
        ]: $($(#[$attribute])? $test),*);
    };
}

mod across_slots;
mod adapter;
mod cases;
mod changes;
mod following;
mod frameworks;
mod inner_reads;
mod install;
mod late_entries;
mod native;
mod notices;
mod reconnecting;
mod ring;
mod rust;
mod sealing;
mod snapshots;
mod store;
mod suite;
mod traces;
mod translation;
mod watching;
mod ways;
