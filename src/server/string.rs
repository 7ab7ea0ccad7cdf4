//! The server's strings, as bytes.

use std::ffi::c_int;
use std::marker::PhantomData;
use std::ptr::{self, NonNull};
use std::slice;

use redis_module::raw::RedisModuleString;

/// A string that lives for `'a`. A slice of them has the layout of an `argv`.
#[derive(Clone, Copy)]
#[repr(transparent)]
pub struct Str<'a>(NonNull<RedisModuleString>, PhantomData<&'a [u8]>);

impl<'a> Str<'a> {
    /// # Safety
    /// `argv` holds `argc` strings that live for `'a`.
    pub unsafe fn from_argv(argv: *mut *mut RedisModuleString, argc: c_int) -> &'a [Self] {
        match usize::try_from(argc) {
            // SAFETY: the caller's promise, and `Str` is transparent.
            Ok(len @ 1..) => unsafe { slice::from_raw_parts(argv.cast(), len) },
            // A module that is loaded without arguments gets a null `argv`.
            _ => &[],
        }
    }

    pub fn as_ptr(self) -> *mut RedisModuleString {
        self.0.as_ptr()
    }

    pub fn bytes(self) -> &'a [u8] {
        let mut len = 0;
        // SAFETY: the string lives for `'a`, and nothing changes it.
        unsafe {
            let start = api!(RedisModule_StringPtrLen(self.as_ptr(), &mut len));
            slice::from_raw_parts(start.cast(), len)
        }
    }
}

impl AsRef<[u8]> for Str<'_> {
    fn as_ref(&self) -> &[u8] {
        self.bytes()
    }
}

/// A string that the module must free.
pub struct OwnedStr {
    raw: NonNull<RedisModuleString>,
    /// Kept because a scan reads each member several times.
    bytes: NonNull<[u8]>,
}

impl OwnedStr {
    pub fn new(bytes: &[u8]) -> Self {
        // SAFETY: the server copies the bytes into a new string, for which it needs no context.
        unsafe {
            Self::from_raw(api!(RedisModule_CreateString(
                ptr::null_mut(),
                bytes.as_ptr().cast(),
                bytes.len()
            )))
        }
        .expect("the server aborts rather than fail to allocate")
    }

    pub fn from_index(index: usize) -> Self {
        Self::new(itoa::Buffer::new().format(index).as_bytes())
    }

    /// # Safety
    /// `raw` is null, or a string that nothing else will free or change.
    pub unsafe fn from_raw(raw: *mut RedisModuleString) -> Option<Self> {
        let raw = NonNull::new(raw)?;
        Some(Self { raw, bytes: Str(raw, PhantomData).bytes().into() })
    }

    pub fn as_str(&self) -> Str<'_> {
        Str(self.raw, PhantomData)
    }

    pub fn bytes(&self) -> &[u8] {
        // SAFETY: the bytes belong to the string, which lives as long as `self`.
        unsafe { self.bytes.as_ref() }
    }
}

impl Drop for OwnedStr {
    fn drop(&mut self) {
        // SAFETY: this is the one owner. Automatic memory is never on, so no context tracks it.
        unsafe { api!(RedisModule_FreeString(ptr::null_mut(), self.raw.as_ptr())) }
    }
}
