//! The C functions, and the methods that they call unless a shim replaces them.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};

use anycl_driver::types::*;
use anycl_driver::{Function, Handle, sys};

use crate::Result;
use crate::driver::Driver;
use crate::router::Router;

/// What a call returns, and the status that it stores if it has a parameter for one.
pub struct Reply<R>(pub R, pub Status);

impl<R: Returned> From<Result<R>> for Reply<R> {
    #[inline]
    fn from(result: Result<R>) -> Self {
        match result {
            Ok(value) => Self(value, Status::SUCCESS),
            Err(status) => Self(R::failure(status), status),
        }
    }
}

impl From<Result> for Reply<Status> {
    #[inline]
    fn from(result: Result) -> Self {
        let status = result.err().unwrap_or(Status::SUCCESS);
        Self(status, status)
    }
}

/// `value`, if it is a `T`. This is decided at compile time.
#[inline(always)]
fn of_type<T: Copy + 'static>(value: &impl Any) -> Option<T> {
    (value as &dyn Any).downcast_ref().copied()
}

/// Tells the router and the driver's records of the object that a call returned, if it did.
#[inline(always)]
fn note_result(router: &Router, driver: &Driver, result: &impl Any) {
    // A program is counted as its record starts, and a kernel holds its program.
    // SAFETY: a driver returns null or a live handle.
    unsafe {
        of_type::<QueueId>(result).inspect(|&id| driver.enter_context(id, sys::CL_QUEUE_CONTEXT));
        of_type::<MemId>(result).inspect(|&id| driver.enter_context(id, sys::CL_MEM_CONTEXT));
        of_type::<SamplerId>(result)
            .inspect(|&id| driver.enter_context(id, sys::CL_SAMPLER_CONTEXT));
        of_type::<EventId>(result).inspect(|&id| driver.enter_context(id, sys::CL_EVENT_CONTEXT));
    }
    let handle = (of_type(result).map(ContextId::raw))
        .or(of_type(result).map(QueueId::raw))
        .or(of_type(result).map(MemId::raw))
        .or(of_type(result).map(SamplerId::raw))
        .or(of_type(result).map(ProgramId::raw))
        .or(of_type(result).map(KernelId::raw))
        .or(of_type(result).map(EventId::raw));
    if let Some(handle) = handle {
        // SAFETY: a driver returns null or a live handle.
        unsafe { router.note(handle, driver) };
    }
}

/// Runs one call on its driver.
macro_rules! serve {
    ($router:ident, $driver:expr, $name:ident($($arg:ident),*) -> $result:ty) => {{
        let driver: &'static Driver = $driver;
        $(if let Some(mem) = of_type(&$arg) {
            driver.permit(Function::$name, mem)?;
        })*
        let reply = Reply::<$result>::from(driver.$name($($arg),*));
        note_result($router, driver, &reply.0);
        if reply.1 == Status::SUCCESS {
            $(if let Some(event) = of_type::<*mut EventId>(&$arg).and_then(|out| out.as_ref()) {
                note_result($router, driver, event);
            })*
        }
        Ok(reply)
    }};
}

/// Finds the driver for one call, or leaves it to the router.
macro_rules! route {
    ($router:ident, $name:ident($first:ident $(, $rest:ident)*) -> $result:ty) => {{
        let (driver, $first) = $router.owner($first)?;
        serve!($router, driver, $name($first $(, $rest)*) -> $result)
    }};
    ($router:ident, $name:ident($($arg:ident),*) -> $result:ty, global) => {
        Ok(Reply::<$result>::from($router.$name($($arg),*)))
    };
}

macro_rules! exports {
    ($(
        $source:literal $since:ident $fallback:ident $(($via:ident))?
        $name:ident($($arg:ident: $type:ty),* $(; $status:ident)?) -> $result:ty
        $(, $global:ident)?;
    )*) => {
        /// The real driver's functions. A method of [`Driver`] itself hides the one here.
        #[allow(dead_code)]
        trait Forward {
            fn api(&self) -> &anycl_driver::Api;

            $(#[inline(always)]
            unsafe fn $name(&self, $($arg: $type),*) -> Reply<$result> {
                $(let mut $status = Status::SUCCESS;)?
                // SAFETY: the arguments are the program's own.
                let result = unsafe { (self.api().$name)($($arg,)* $(&raw mut $status)?) };
                let status = None$(.or(Some($status)))?.or(of_type(&result));
                Reply(result, status.unwrap_or(Status::SUCCESS))
            })*
        }

        $(#[unsafe(no_mangle)]
        unsafe extern "system" fn $name($($arg: $type,)* $($status: *mut Status)?) -> $result {
            let call = || -> Result<Reply<$result>> {
                let router = Router::get();
                // SAFETY: the program keeps the function's contract.
                unsafe { route!(router, $name($($arg),*) -> $result $(, $global)?) }
            };
            let reply = catch_unwind(AssertUnwindSafe(call))
                .unwrap_or(Err(Status::OUT_OF_HOST_MEMORY))
                .unwrap_or_else(|status| Reply(Returned::failure(status), status));
            $(if !$status.is_null() {
                // SAFETY: the program passes null or a place for the status.
                unsafe { $status.write(reply.1) };
            })?
            reply.0
        })*

        /// The address of this library's own function.
        pub fn address(function: Function) -> *mut c_void {
            match function {
                $(Function::$name => $name as *mut c_void,)*
            }
        }
    };
}

anycl_driver::opencl_functions!(exports);

impl Forward for Driver {
    #[inline(always)]
    fn api(&self) -> &anycl_driver::Api {
        &self.api
    }
}
