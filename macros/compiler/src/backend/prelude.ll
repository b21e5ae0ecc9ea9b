; What the device crate needs and stable Rust cannot say.

@__warpfit_shared = external global [0 x i8], section ".shared", align 128
@scratch = internal externally_initialized global [512 x i8] undef, section ".shared", align 16
@board = internal externally_initialized global [1024 x i8] undef, section ".shared", align 16
@__warpfit_prints = addrspace(1) global i8 0

define ptr @__warpfit_dynamic_shared() alwaysinline {
  ret ptr @__warpfit_shared
}

define ptr @__warpfit_scratch() alwaysinline {
  ret ptr @scratch
}

define ptr @__warpfit_board() alwaysinline {
  ret ptr @board
}

; A load that races, or reads unwritten memory, gives `undef`. Freezing makes that some fixed value.
define void @__warpfit_load(ptr %to, ptr %from, i64 %width) alwaysinline {
  switch i64 %width, label %one [ i64 2, label %two  i64 4, label %four  i64 8, label %eight  i64 16, label %sixteen ]
one:
  %a = load i8, ptr %from, align 1
  %fixed_a = freeze i8 %a
  store i8 %fixed_a, ptr %to, align 1
  ret void
two:
  %b = load i16, ptr %from, align 2
  %fixed_b = freeze i16 %b
  store i16 %fixed_b, ptr %to, align 1
  ret void
four:
  %c = load i32, ptr %from, align 4
  %fixed_c = freeze i32 %c
  store i32 %fixed_c, ptr %to, align 1
  ret void
eight:
  %d = load <2 x i32>, ptr %from, align 8
  %fixed_d = freeze <2 x i32> %d
  store <2 x i32> %fixed_d, ptr %to, align 1
  ret void
sixteen:
  %e = load <4 x i32>, ptr %from, align 16
  %fixed_e = freeze <4 x i32> %e
  store <4 x i32> %fixed_e, ptr %to, align 1
  ret void
}

define void @__warpfit_store(ptr %to, ptr %from, i64 %width) alwaysinline {
  switch i64 %width, label %one [ i64 2, label %two  i64 4, label %four  i64 8, label %eight  i64 16, label %sixteen ]
one:
  %a = load i8, ptr %from, align 1
  store i8 %a, ptr %to, align 1
  ret void
two:
  %b = load i16, ptr %from, align 1
  store i16 %b, ptr %to, align 2
  ret void
four:
  %c = load i32, ptr %from, align 1
  store i32 %c, ptr %to, align 4
  ret void
eight:
  %d = load <2 x i32>, ptr %from, align 1
  store <2 x i32> %d, ptr %to, align 8
  ret void
sixteen:
  %e = load <4 x i32>, ptr %from, align 1
  store <4 x i32> %e, ptr %to, align 16
  ret void
}

define float @__warpfit_atomic_add_f32(ptr %place, float %value) alwaysinline {
  %before = atomicrmw fadd ptr %place, float %value monotonic
  ret float %before
}

define double @__warpfit_atomic_add_f64(ptr %place, double %value) alwaysinline {
  %before = atomicrmw fadd ptr %place, double %value monotonic
  ret double %before
}

; Each call is replaced by what holds for the kernel and its target. The body only lets LLVM delete the call.
define zeroext i1 @__warpfit_fast_math() alwaysinline { ret i1 false }
define zeroext i1 @__warpfit_has_roles() alwaysinline { ret i1 false }
define zeroext i1 @__warpfit_is_heavy() alwaysinline { ret i1 false }
define zeroext i1 @__warpfit_has_sm_80() alwaysinline { ret i1 false }
define zeroext i1 @__warpfit_has_sm_89() alwaysinline { ret i1 false }
define zeroext i1 @__warpfit_has_sm_90() alwaysinline { ret i1 false }

declare i1 @llvm.nvvm.isspacep.shared(ptr)
declare i1 @llvm.nvvm.isspacep.global(ptr)

define zeroext i1 @__warpfit_is_shared(ptr %place) alwaysinline {
  %answer = call i1 @llvm.nvvm.isspacep.shared(ptr %place)
  ret i1 %answer
}

define zeroext i1 @__warpfit_is_global(ptr %place) alwaysinline {
  %answer = call i1 @llvm.nvvm.isspacep.global(ptr %place)
  ret i1 %answer
}

define i32 @__warpfit_shared_address(ptr %place) alwaysinline {
  %shared = addrspacecast ptr %place to ptr addrspace(3)
  %address = ptrtoint ptr addrspace(3) %shared to i32
  ret i32 %address
}

; LLVM knows no pointer into a kernel's parameters, so constant memory stands in until the PTX is written.
define ptr @__warpfit_in_parameters(i64 %address) alwaysinline {
  %constant = inttoptr i64 %address to ptr addrspace(4)
  %generic = addrspacecast ptr addrspace(4) %constant to ptr
  ret ptr %generic
}

; A thread's place.
define i32 @__warpfit_tid_x() alwaysinline { %value = call i32 @llvm.nvvm.read.ptx.sreg.tid.x()  ret i32 %value }
define i32 @__warpfit_tid_y() alwaysinline { %value = call i32 @llvm.nvvm.read.ptx.sreg.tid.y()  ret i32 %value }
define i32 @__warpfit_tid_z() alwaysinline { %value = call i32 @llvm.nvvm.read.ptx.sreg.tid.z()  ret i32 %value }
define i32 @__warpfit_ctaid_x() alwaysinline { %value = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.x()  ret i32 %value }
define i32 @__warpfit_ctaid_y() alwaysinline { %value = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.y()  ret i32 %value }
define i32 @__warpfit_ctaid_z() alwaysinline { %value = call i32 @llvm.nvvm.read.ptx.sreg.ctaid.z()  ret i32 %value }
define i32 @__warpfit_ntid_x() alwaysinline { %value = call i32 @llvm.nvvm.read.ptx.sreg.ntid.x()  ret i32 %value }
define i32 @__warpfit_ntid_y() alwaysinline { %value = call i32 @llvm.nvvm.read.ptx.sreg.ntid.y()  ret i32 %value }
define i32 @__warpfit_ntid_z() alwaysinline { %value = call i32 @llvm.nvvm.read.ptx.sreg.ntid.z()  ret i32 %value }

define i32 @__warpfit_ballot(i32 %group, i1 zeroext %vote) alwaysinline {
  %lanes = call i32 @llvm.nvvm.vote.ballot.sync(i32 %group, i1 %vote)
  ret i32 %lanes
}

define float @__warpfit_sqrt_f32(float %x) alwaysinline {
  %result = call float @llvm.sqrt.f32(float %x)
  ret float %result
}

define double @__warpfit_sqrt_f64(double %x) alwaysinline {
  %result = call double @llvm.sqrt.f64(double %x)
  ret double %result
}

define float @__warpfit_fma_f32(float %x, float %y, float %z) alwaysinline {
  %result = call float @llvm.fma.f32(float %x, float %y, float %z)
  ret float %result
}

define double @__warpfit_fma_f64(double %x, double %y, double %z) alwaysinline {
  %result = call double @llvm.fma.f64(double %x, double %y, double %z)
  ret double %result
}

define float @__warpfit_trunc_f32(float %x) alwaysinline {
  %result = call float @llvm.trunc.f32(float %x)
  ret float %result
}
