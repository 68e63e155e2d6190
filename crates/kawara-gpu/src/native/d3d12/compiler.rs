//! HLSL to DXIL, for the one shader that WGSL can't express.

use std::ffi::c_void;

use windows::Win32::Graphics::Direct3D::Dxc::*;
use windows::Win32::System::LibraryLoader::{GetProcAddress, LoadLibraryW};
use windows::core::{GUID, HRESULT, Interface, s, w};

use crate::GpuError;
use crate::error::GET_DXC;

type CreateInstance = unsafe extern "system" fn(*const GUID, *const GUID, *mut *mut c_void) -> HRESULT;

/// Compiles the compute shader `main` for shader model 6.5.
pub(super) fn compile(source: &str) -> Result<Vec<u8>, GpuError> {
    // SAFETY: `DxcCreateInstance` has this signature and returns an owned pointer to the interface asked for. The
    // library is never unloaded, and each blob is read while it is held.
    unsafe {
        // Linking to the library would keep a program that has no use for it from starting.
        let library = LoadLibraryW(w!("dxcompiler.dll")).ok();
        let create = library.and_then(|library| GetProcAddress(library, s!("DxcCreateInstance")));
        let create: CreateInstance = std::mem::transmute(create.ok_or_else(|| GpuError::Unsupported(GET_DXC.into()))?);
        let mut compiler = std::ptr::null_mut();
        create(&CLSID_DxcCompiler, &IDxcCompiler3::IID, &mut compiler).ok()?;
        let compiler = IDxcCompiler3::from_raw(compiler);

        let text = DxcBuffer { Ptr: source.as_ptr().cast(), Size: source.len(), Encoding: DXC_CP_UTF8.0 };
        let result: IDxcResult = compiler.Compile(&text, Some(&[w!("-T"), w!("cs_6_5")]), None)?;
        let bytes =
            |blob: &IDxcBlob| std::slice::from_raw_parts(blob.GetBufferPointer().cast(), blob.GetBufferSize()).to_vec();
        if result.GetStatus()?.is_err() {
            return Err(GpuError::Driver(String::from_utf8_lossy(&bytes(&result.GetErrorBuffer()?.into())).into()));
        }
        Ok(bytes(&result.GetResult()?))
    }
}
