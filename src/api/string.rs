//! The server's strings, as bytes.

use std::ffi::{CString, c_int};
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
    pub(super) unsafe fn from_argv(argv: *mut *mut RedisModuleString, argc: c_int) -> &'a [Self] {
        match usize::try_from(argc) {
            // SAFETY: the caller's promise, and `Str` is transparent.
            Ok(len @ 1..) => unsafe { slice::from_raw_parts(argv.cast(), len) },
            // A module that is loaded without arguments gets a null `argv`.
            _ => &[],
        }
    }

    /// # Safety
    /// `raw` is null, or a string that lives for `'a`.
    pub(super) unsafe fn from_raw(raw: *mut RedisModuleString) -> Option<Self> {
        NonNull::new(raw).map(|raw| Self(raw, PhantomData))
    }

    pub(super) fn as_ptr(self) -> *mut RedisModuleString {
        self.0.as_ptr()
    }

    #[inline]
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
#[repr(transparent)]
pub struct OwnedStr(NonNull<RedisModuleString>);

impl OwnedStr {
    #[inline]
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

    pub(super) fn from_index(index: usize) -> Self {
        Self::new(itoa::Buffer::new().format(index).as_bytes())
    }

    /// # Safety
    /// `raw` is null, or a string that nothing else will free or change.
    pub(super) unsafe fn from_raw(raw: *mut RedisModuleString) -> Option<Self> {
        NonNull::new(raw).map(Self)
    }

    pub(super) fn as_str(&self) -> Str<'_> {
        Str(self.0, PhantomData)
    }

    pub(super) fn as_ptr(&self) -> *mut RedisModuleString {
        self.0.as_ptr()
    }

    pub(super) fn as_strs(strings: &[Self]) -> &[Str<'_>] {
        // SAFETY: both types are transparent over the same pointer, and the borrow keeps them alive.
        unsafe { slice::from_raw_parts(strings.as_ptr().cast(), strings.len()) }
    }
}

impl AsRef<[u8]> for OwnedStr {
    fn as_ref(&self) -> &[u8] {
        self.as_str().bytes()
    }
}

impl Drop for OwnedStr {
    #[inline]
    fn drop(&mut self) {
        // SAFETY: this is the one owner. Automatic memory is never on, so no context tracks it.
        unsafe { api!(RedisModule_FreeString(ptr::null_mut(), self.as_ptr())) }
    }
}

/// One line for the server's log or for an error.
pub(super) fn c_string(text: &str) -> CString {
    CString::new(text.replace(['\0', '\r', '\n'], " ")).unwrap_or_default()
}
