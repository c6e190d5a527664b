//go:build !purego

#include "go_asm.h"
#include "textflag.h"

// dispatch.go says what each kernel does. One column of a panel is 64 bytes.

// ROW_AT points reg at the row whose number is in slot i of the list at BX.
#define ROW_AT(i, reg) \
	MOVLQSX (4*i)(BX), reg; \
	IMULQ   CX, reg;        \
	LEAQ    (SI)(reg*4), reg

// Four columns of eight rows are transposed at a time. Needs cols ≥ 4.
TEXT ·packAVX2(SB), NOSPLIT, $0-64
	MOVQ panel_base+0(FP), DI
	MOVQ rows+48(FP), BX

half:
	MOVQ values_base+24(FP), SI
	MOVQ cols+56(FP), CX
	ROW_AT(0, R8)
	ROW_AT(1, R9)
	ROW_AT(2, R10)
	ROW_AT(3, R11)
	ROW_AT(4, R12)
	ROW_AT(5, R13)
	ROW_AT(6, R14)
	ROW_AT(7, DX)
	SUBQ $4, CX
	XORQ AX, AX

columns:
	VMOVUPS     (R8)(AX*4), X0
	VMOVUPS     (R9)(AX*4), X1
	VMOVUPS     (R10)(AX*4), X2
	VMOVUPS     (R11)(AX*4), X3
	VINSERTF128 $1, (R12)(AX*4), Y0, Y0
	VINSERTF128 $1, (R13)(AX*4), Y1, Y1
	VINSERTF128 $1, (R14)(AX*4), Y2, Y2
	VINSERTF128 $1, (DX)(AX*4), Y3, Y3
	VUNPCKLPS   Y1, Y0, Y4
	VUNPCKHPS   Y1, Y0, Y5
	VUNPCKLPS   Y3, Y2, Y6
	VUNPCKHPS   Y3, Y2, Y7
	VUNPCKLPD   Y6, Y4, Y0
	VUNPCKHPD   Y6, Y4, Y1
	VUNPCKLPD   Y7, Y5, Y2
	VUNPCKHPD   Y7, Y5, Y3
	MOVQ        AX, SI
	SHLQ        $6, SI
	VMOVUPS     Y0, (DI)(SI*1)
	VMOVUPS     Y1, 64(DI)(SI*1)
	VMOVUPS     Y2, 128(DI)(SI*1)
	VMOVUPS     Y3, 192(DI)(SI*1)
	CMPQ        AX, CX
	JEQ         next

	// The last step overlaps the one before, so that nothing is read past a row.
	ADDQ    $4, AX
	CMPQ    AX, CX
	CMOVQGT CX, AX
	JMP     columns

next:
	CMPQ BX, rows+48(FP)
	JNE  done
	ADDQ $32, BX
	ADDQ $32, DI
	JMP  half

done:
	VZEROUPPER
	RET

// Both distance kernels keep dst in DI, its stride in R8, the panel in R9 and its end in R10, the next
// row in SI, the rows left in BX, and one, three, five and seven times a row's size in CX, R11, R12 and R13.
#define ROW_SIZES \
	SHLQ $2, R8;          \
	MOVQ CX, R10;         \
	SHLQ $6, R10;         \
	ADDQ R9, R10;         \
	SHLQ $2, CX;          \
	LEAQ (CX)(CX*2), R11; \
	LEAQ (CX)(CX*4), R12; \
	LEAQ (R11)(CX*4), R13

#define FIRST_COLUMN \
	MOVQ R9, AX; \
	MOVQ SI, DX

#define NEXT_COLUMN(loop) \
	ADDQ $4, DX;  \
	ADDQ $64, AX; \
	CMPQ AX, R10; \
	JNE  loop

#define CLEAR2(low, high) \
	VXORPS low, low, low; \
	VXORPS high, high, high

#define SQUARE2(value, low, high) \
	VBROADCASTSS value, Y10;    \
	VSUBPS       Y10, Y8, Y11;  \
	VSUBPS       Y10, Y9, Y12;  \
	VFMADD231PS  Y11, Y11, low; \
	VFMADD231PS  Y12, Y12, high

#define STORE2(low, high) \
	VMOVUPS low, (DI);    \
	VMOVUPS high, 32(DI); \
	ADDQ    R8, DI

// Four rows at a time hide the latency of the multiply-add. Needs cols ≥ 1.
TEXT ·distancesAVX2(SB), NOSPLIT, $0-96
	MOVQ dst_base+0(FP), DI
	MOVQ stride+24(FP), R8
	MOVQ panel_base+32(FP), R9
	MOVQ rows_base+56(FP), SI
	MOVQ n+80(FP), BX
	MOVQ cols+88(FP), CX
	ROW_SIZES

four:
	CMPQ BX, $4
	JLT  one
	CLEAR2(Y0, Y1)
	CLEAR2(Y2, Y3)
	CLEAR2(Y4, Y5)
	CLEAR2(Y6, Y7)
	FIRST_COLUMN

fourColumns:
	VMOVUPS (AX), Y8
	VMOVUPS 32(AX), Y9
	SQUARE2((DX), Y0, Y1)
	SQUARE2((DX)(CX*1), Y2, Y3)
	SQUARE2((DX)(CX*2), Y4, Y5)
	SQUARE2((DX)(R11*1), Y6, Y7)
	NEXT_COLUMN(fourColumns)
	STORE2(Y0, Y1)
	STORE2(Y2, Y3)
	STORE2(Y4, Y5)
	STORE2(Y6, Y7)
	LEAQ    (SI)(CX*4), SI
	SUBQ    $4, BX
	JMP     four

one:
	TESTQ BX, BX
	JEQ   done
	CLEAR2(Y0, Y1)
	FIRST_COLUMN

oneColumns:
	VMOVUPS (AX), Y8
	VMOVUPS 32(AX), Y9
	SQUARE2((DX), Y0, Y1)
	NEXT_COLUMN(oneColumns)
	STORE2(Y0, Y1)
	ADDQ    CX, SI
	DECQ    BX
	JMP     one

done:
	VZEROUPPER
	RET

// The least is spread to every lane and compared with them all. Needs a row of at least one column.
TEXT ·closestAVX2(SB), NOSPLIT, $0-64
	MOVQ dst+0(FP), DI
	MOVQ panel_base+8(FP), AX
	MOVQ row_base+32(FP), DX
	MOVQ row_len+40(FP), R10
	SHLQ $6, R10
	ADDQ AX, R10
	CLEAR2(Y0, Y1)

columns:
	VMOVUPS    (AX), Y8
	VMOVUPS    32(AX), Y9
	SQUARE2((DX), Y0, Y1)
	NEXT_COLUMN(columns)
	VMOVUPS    Y0, (DI)
	VMOVUPS    Y1, 32(DI)
	VPMINUD    Y0, Y1, Y2
	VPERM2I128 $1, Y2, Y2, Y3
	VPMINUD    Y2, Y3, Y2
	VPSHUFD    $0x4e, Y2, Y3
	VPMINUD    Y2, Y3, Y2
	VPSHUFD    $0xb1, Y2, Y3
	VPMINUD    Y2, Y3, Y2
	VPCMPEQD   Y2, Y0, Y0
	VPCMPEQD   Y2, Y1, Y1
	VMOVMSKPS  Y0, AX
	VMOVMSKPS  Y1, BX
	SHLL       $8, BX
	ORL        BX, AX
	BSFL       AX, AX
	MOVQ       AX, ret+56(FP)
	VZEROUPPER
	RET

#define SQUARE(value, sum) \
	VSUBPS.BCST value, Z8, Z9; \
	VFMADD231PS Z9, Z9, sum

#define STORE(sum) \
	VMOVUPS sum, (DI); \
	ADDQ    R8, DI

#define SQUARE_FOUR \
	VMOVUPS (AX), Z8;       \
	SQUARE((DX), Z0);       \
	SQUARE((DX)(CX*1), Z1); \
	SQUARE((DX)(CX*2), Z2); \
	SQUARE((DX)(R11*1), Z3)

#define STORE_FOUR(a, b, c, d) \
	STORE(a);               \
	STORE(b);               \
	STORE(c);               \
	STORE(d);               \
	LEAQ (SI)(CX*4), SI;    \
	SUBQ $4, BX

// Eight rows at a time, then four. Needs n ≥ 4 and cols ≥ 1.
TEXT ·distancesAVX512(SB), NOSPLIT, $0-96
	MOVQ dst_base+0(FP), DI
	MOVQ stride+24(FP), R8
	MOVQ panel_base+32(FP), R9
	MOVQ rows_base+56(FP), SI
	MOVQ n+80(FP), BX
	MOVQ cols+88(FP), CX
	ROW_SIZES

next:
	CLEAR2(X0, X1)
	CLEAR2(X2, X3)
	CMPQ BX, $8
	JLT  four
	CLEAR2(X4, X5)
	CLEAR2(X6, X7)
	FIRST_COLUMN

eightColumns:
	SQUARE_FOUR
	SQUARE((DX)(CX*4), Z4)
	SQUARE((DX)(R12*1), Z5)
	SQUARE((DX)(R11*2), Z6)
	SQUARE((DX)(R13*1), Z7)
	NEXT_COLUMN(eightColumns)
	STORE_FOUR(Z0, Z1, Z2, Z3)
	STORE_FOUR(Z4, Z5, Z6, Z7)
	JNE next
	JMP done

	// With fewer than four left, step back and do some rows again.
back:
	SUBQ CX, SI
	SUBQ R8, DI
	INCQ BX

four:
	CMPQ BX, $4
	JLT  back
	FIRST_COLUMN

fourColumns:
	SQUARE_FOUR
	NEXT_COLUMN(fourColumns)
	STORE_FOUR(Z0, Z1, Z2, Z3)
	JNE next

done:
	VZEROUPPER
	RET

// Y6 holds the row's number in each lane. Numbers only rise, so a maximum selects it where the row is nearer.
#define RANK(at, nearest, first, second) \
	VMOVUPS at(SI), Y8;           \
	VCMPPS  $1, first, Y8, Y9;    \
	VMAXPS  Y8, first, Y10;       \
	VMINPS  first, Y8, first;     \
	VMINPS  second, Y10, second;  \
	VPAND   Y6, Y9, Y9;           \
	VPMAXSD Y9, nearest, nearest

#define STORE_RANKS(at, nearest, first, second) \
	VMOVUPS nearest, (Ranks_Nearest+at)(DI); \
	VMOVUPS first, (Ranks_Distance+at)(DI);  \
	VSQRTPS first, first;                    \
	VSQRTPS second, second;                  \
	VSUBPS  first, second, second;           \
	VMOVUPS second, (Ranks_Lead+at)(DI)

// Needs n ≥ 1.
TEXT ·rankAVX2(SB), NOSPLIT, $0-48
	MOVQ         out+0(FP), DI
	MOVQ         at+8(FP), AX
	LEAQ         (DI)(AX*4), DI
	MOVQ         distances_base+16(FP), SI
	MOVQ         n+40(FP), CX
	MOVL         $0x7f7fffff, AX // math.MaxFloat32
	VMOVD        AX, X2
	VBROADCASTSS X2, Y2
	VMOVAPS      Y2, Y3
	VMOVAPS      Y2, Y4
	VMOVAPS      Y2, Y5
	CLEAR2(Y0, Y1)
	VPXOR        Y6, Y6, Y6
	VPCMPEQD     Y7, Y7, Y7      // −1

row:
	RANK(0, Y0, Y2, Y4)
	RANK(32, Y1, Y3, Y5)
	VPSUBD Y7, Y6, Y6
	ADDQ   $64, SI
	DECQ   CX
	JNE    row
	STORE_RANKS(0, Y0, Y2, Y4)
	STORE_RANKS(32, Y1, Y3, Y5)
	VZEROUPPER
	RET

#define DOT(at, low, high, norm) \
	MOVLQSX      at(BX)(AX*4), DX;       \
	VBROADCASTSS at(SI)(AX*4), Y6;       \
	SHLQ         $6, DX;                 \
	VFMADD231PS  (R9)(DX*1), Y6, low;    \
	VFMADD231PS  32(R9)(DX*1), Y6, high; \
	VFMADD231SS  X6, X6, norm

// Even and odd entries have sums of their own, which halves the chain of dependent additions.
TEXT ·dotsAVX2(SB), NOSPLIT, $0-84
	MOVQ panel_base+8(FP), R9
	MOVQ index_base+32(FP), BX
	MOVQ index_len+40(FP), CX
	MOVQ values_base+56(FP), SI
	CLEAR2(Y0, Y1)
	CLEAR2(Y2, Y3)
	CLEAR2(X4, X5)
	XORQ AX, AX
	DECQ CX
	JMP  more

pair:
	DOT(0, Y0, Y1, X4)
	DOT(4, Y2, Y3, X5)
	ADDQ $2, AX

more:
	CMPQ AX, CX
	JLT  pair
	JGT  done
	DOT(0, Y0, Y1, X4)

done:
	MOVQ    dst+0(FP), DI
	VADDPS  Y2, Y0, Y0
	VADDPS  Y3, Y1, Y1
	VADDSS  X5, X4, X4
	VMOVUPS Y0, (DI)
	VMOVUPS Y1, 32(DI)
	VZEROUPPER
	MOVSS   X4, ret+80(FP)
	RET

TEXT ·addAVX2(SB), NOSPLIT, $0-56
	MOVQ         sum_base+0(FP), DI
	MOVQ         row_base+24(FP), SI
	MOVQ         row_len+32(FP), CX
	VBROADCASTSD weight+48(FP), Y0

four:
	CMPQ        CX, $4
	JLT         one
	VCVTPS2PD   (SI), Y1
	VFMADD213PD (DI), Y0, Y1
	VMOVUPD     Y1, (DI)
	ADDQ        $16, SI
	ADDQ        $32, DI
	SUBQ        $4, CX
	JMP         four

one:
	TESTQ       CX, CX
	JEQ         done
	VCVTSS2SD   (SI), X0, X1
	VFMADD213SD (DI), X0, X1
	VMOVSD      X1, (DI)
	ADDQ        $4, SI
	ADDQ        $8, DI
	DECQ        CX
	JMP         one

done:
	VZEROUPPER
	RET

// prefetch asks for the cache lines of the given rows of a dense matrix, and does not wait for them.
TEXT ·prefetch(SB), NOSPLIT, $0-56
	MOVQ values_base+0(FP), SI
	MOVQ rows_base+24(FP), BX
	MOVQ rows_len+32(FP), DX
	MOVQ cols+48(FP), CX
	JMP  more

row:
	ROW_AT(0, AX)
	LEAQ (AX)(CX*4), DI
	ANDQ $-64, AX
	ADDQ $4, BX

line:
	PREFETCHT0 (AX)
	ADDQ       $64, AX
	CMPQ       AX, DI
	JLT        line

more:
	DECQ DX
	JGE  row
	RET
