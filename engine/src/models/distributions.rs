//! What to install in order to get a package, or its stubs.

/// Packages whose distribution has another name.
const DISTRIBUTIONS: &[(&str, &str)] = &[
    ("Crypto", "pycryptodome"),
    ("OpenSSL", "pyOpenSSL"),
    ("PIL", "pillow"),
    ("attr", "attrs"),
    ("bs4", "beautifulsoup4"),
    ("cv2", "opencv-python"),
    ("dateutil", "python-dateutil"),
    ("django_filters", "django-filter"),
    ("docx", "python-docx"),
    ("dotenv", "python-dotenv"),
    ("git", "GitPython"),
    ("jwt", "PyJWT"),
    ("pkg_resources", "setuptools"),
    ("rest_framework", "djangorestframework"),
    ("serial", "pyserial"),
    ("sklearn", "scikit-learn"),
    ("yaml", "PyYAML"),
    ("zmq", "pyzmq"),
];

/// Packages whose types are published apart from them.
const STUBS: &[(&str, &str)] = &[
    ("boto3", "boto3-stubs"),
    ("celery", "celery-types"),
    ("dateutil", "types-python-dateutil"),
    ("django", "django-stubs"),
    ("docutils", "types-docutils"),
    ("lxml", "lxml-stubs"),
    ("pandas", "pandas-stubs"),
    ("psycopg2", "types-psycopg2"),
    ("pygments", "types-Pygments"),
    ("requests", "types-requests"),
    ("rest_framework", "djangorestframework-stubs"),
    ("scipy", "scipy-stubs"),
    ("yaml", "types-PyYAML"),
];

fn look_up(table: &[(&str, &'static str)], package: &str) -> Option<&'static str> {
    table.iter().find(|(known, _)| *known == package).map(|(_, name)| *name)
}

/// The way forward from an import of `path` that does not resolve.
pub(crate) fn install_advice(path: &str) -> String {
    let package = path.split(['.', '(']).next().unwrap_or(path);
    // A name that is not known here may belong to anyone on an index, so none is made up.
    let what = look_up(DISTRIBUTIONS, package)
        .map_or_else(|| format!("the library that has `{package}`"), |it| format!("`{it}`"));
    format!("install {what}, or pass --python with an environment that has it")
}

pub(crate) fn stubs_of(package: &str) -> Option<&'static str> {
    look_up(STUBS, package)
}
