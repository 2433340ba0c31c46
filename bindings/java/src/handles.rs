//! The objects that Java holds by number.
//!
//! No number is used twice, so one that was closed is never mistaken for another. A call shares the
//! objects that it uses, so another thread may close them meanwhile.

use std::any::{Any, type_name};
use std::collections::BTreeMap;
use std::sync::{Arc, Mutex, MutexGuard, PoisonError};

use jni::JNIEnv;
use jni::objects::JObject;

use crate::edge::{Failure, Result};

struct Table {
    last: i64,
    objects: BTreeMap<i64, Arc<dyn Any + Send + Sync>>,
}

fn table() -> MutexGuard<'static, Table> {
    static TABLE: Mutex<Table> = Mutex::new(Table {
        last: 0,
        objects: BTreeMap::new(),
    });
    TABLE.lock().unwrap_or_else(PoisonError::into_inner)
}

pub fn insert(object: impl Any + Send + Sync) -> i64 {
    let mut table = table();
    table.last += 1;
    let handle = table.last;
    table.objects.insert(handle, Arc::new(object));
    handle
}

/// The object that a `Resource` stands for.
///
/// Native methods take the `Resource` and not its number, because JNI keeps their arguments
/// reachable. The garbage collector could otherwise have the object freed as the call starts.
pub fn get<T: Any + Send + Sync>(env: &mut JNIEnv<'_>, resource: &JObject<'_>) -> Result<Arc<T>> {
    let handle = env.get_field(resource, "handle", "J")?.j()?;
    let object = table().objects.get(&handle).cloned();
    let closed = || Failure::Closed(type_name::<T>().rsplit(':').next().unwrap_or_default());
    object
        .and_then(|object| object.downcast().ok())
        .ok_or_else(closed)
}

pub fn remove(handle: i64) {
    // Freeing may wait for the device, so it happens after the table is unlocked.
    let object = table().objects.remove(&handle);
    drop(object);
}
