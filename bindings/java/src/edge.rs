//! Turns errors and panics into exceptions.

use jni::JNIEnv;
use jni::errors::Error::NullPtr;
use jni::objects::JThrowable;

use crate::{common, log};

pub type Result<T> = std::result::Result<T, Failure>;

pub enum Failure {
    Anycl(anycl::Error),
    /// A handle was closed. This is the name of its type.
    Closed(&'static str),
    Jni(jni::errors::Error),
}

impl From<anycl::Error> for Failure {
    fn from(error: anycl::Error) -> Self {
        Self::Anycl(error)
    }
}

impl From<jni::errors::Error> for Failure {
    fn from(error: jni::errors::Error) -> Self {
        Self::Jni(error)
    }
}

/// Exports each function as a static method of `org.anycl.Native`, whose body runs in [`edge`].
macro_rules! natives {
    ($(fn $name:ident($env:ident $(, $argument:ident: $type:ty)*) -> $result:ty $body:block)*) => {$(
        const _: () = {
            #[allow(clippy::unused_unit)]
            #[unsafe(export_name = concat!("Java_org_anycl_Native_", stringify!($name)))]
            extern "system" fn method<'a>(
                mut env: jni::JNIEnv<'a>,
                _class: jni::objects::JClass<'a>,
                $($argument: $type),*
            ) -> $result {
                $crate::edge::edge(&mut env, |$env| $body)
            }
        };
    )*};
}
pub(crate) use natives;

/// Runs the body of a native method. If it fails, Java sees an exception and ignores the result.
pub fn edge<'a, T: Default>(
    env: &mut JNIEnv<'a>,
    body: impl FnOnce(&mut JNIEnv<'a>) -> Result<T>,
) -> T {
    let outcome = common::catch(|| {
        log::start();
        body(env)
    });
    let (kind, message) = match outcome {
        Ok(Ok(value)) => return value,
        Ok(Err(Failure::Anycl(error))) => (format!("{:?}", error.kind()), error.to_string()),
        Ok(Err(Failure::Closed(name))) => ("Closed".to_owned(), format!("the {name} is closed")),
        Ok(Err(Failure::Jni(NullPtr(_)))) => ("Null".to_owned(), "an argument is null".to_owned()),
        Ok(Err(Failure::Jni(error))) => ("Internal".to_owned(), error.to_string()),
        Err(panic) => ("Internal".to_owned(), panic),
    };
    // An exception that is pending, such as `OutOfMemoryError`, is the better one.
    if env.exception_check().is_ok_and(|pending| !pending) {
        throw(env, &kind, &message).ok();
    }
    T::default()
}

fn throw(env: &mut JNIEnv<'_>, kind: &str, message: &str) -> jni::errors::Result<()> {
    const SIGNATURE: &str = "(Ljava/lang/String;Ljava/lang/String;)Ljava/lang/RuntimeException;";
    let (kind, message) = (env.new_string(kind)?, env.new_string(message)?);
    let arguments = [(&kind).into(), (&message).into()];
    let exception =
        env.call_static_method("org/anycl/Native", "exception", SIGNATURE, &arguments)?;
    env.throw(JThrowable::from(exception.l()?))
}
