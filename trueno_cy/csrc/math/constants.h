// Written by tools/fit_constants.py; change that, not this.
#define LN2 BY_WIDTH(0x1.62e43p-1, 0x1.62e42fefa39efp-1)
#define LN2_REST BY_WIDTH(-0x1.05c61p-29, 0x1.abc9e3b39803fp-56)
#define LN2_HI BY_WIDTH(0x1.62e4p-1, 0x1.62e42fefa38p-1)
#define LN2_LO BY_WIDTH(0x1.7f7d1cp-20, 0x1.ef35793c7673p-45)
#define LOG10_2_HI BY_WIDTH(0x1.344p-2, 0x1.34413509f78p-2)
#define LOG10_2_LO BY_WIDTH(0x1.3509f8p-18, 0x1.fef311f12b358p-46)
#define LOG2_E BY_WIDTH(0x1.715476p+0, 0x1.71547652b82fep+0)
#define LOG2_E_LO BY_WIDTH(0x1.4ae0cp-26, 0x1.777d0ffda0d24p-56)
#define LOG10_E BY_WIDTH(0x1.bcb7b2p-2, 0x1.bcb7b1526e50ep-2)
#define LOG10_E_LO BY_WIDTH(-0x1.5b235ep-27, 0x1.95355baaafad3p-57)
#define SQRT_HALF BY_WIDTH(0x1.6a09e6p-1, 0x1.6a09e667f3bcdp-1)
#define SQRT_HALF_LO BY_WIDTH(0x1.9fcef4p-27, -0x1.bdd3413b26456p-55)
#define TWO_THIRDS BY_WIDTH(0x1.555556p-1, 0x1.5555555555555p-1)
#define TWO_THIRDS_LO BY_WIDTH(-0x1.555556p-26, 0x1.5555555555555p-55)
#define PI_1 BY_WIDTH(0x1.921fb6p+1, 0x1.921fb54442d18p+1)
#define PI_2 BY_WIDTH(-0x1.777a5cp-24, 0x1.1a62633145c07p-53)
#define PI_3 BY_WIDTH(-0x1.ee59dap-49, -0x1.f1976b7ed8fbcp-109)
#define INVERSE_PI BY_WIDTH(0x1.45f306p-2, 0x1.45f306dc9c883p-2)
#define RADIANS_PER_DEGREE BY_WIDTH(0x1.1df46ap-6, 0x1.1df46a2529d39p-6)
#define DEGREES_PER_RADIAN BY_WIDTH(0x1.ca5dc2p+5, 0x1.ca5dc1a63c1f8p+5)
#define SELU_SCALE BY_WIDTH(0x1.0cfabep+0, 0x1.0cfabd6a91132p+0)
#define SELU_SCALE_ALPHA BY_WIDTH(0x1.c212ccp+0, 0x1.c212cc640f031p+0)
#define GELU_TANH_LINEAR BY_WIDTH(0x1.988454p+0, 0x1.9884533d43651p+0)
#define GELU_TANH_CUBIC BY_WIDTH(0x1.2444f2p-4, 0x1.2444f2a4d8b4bp-4)
#define ERF_FAR_CENTRE BY_WIDTH(0x1p+0, 0x1p+0)
#define ERF_SATURATED BY_WIDTH(0x1p+2, 0x1.8p+2)
#define TAIL_SATURATED BY_WIDTH(0x1.d8p+3, 0x1.38p+5)
#define TAIL_POLE BY_WIDTH(0x1p+2, 0x1p+2)
#define GELU_POLE BY_WIDTH(0x1p+1, 0x1p+1)

#if TC_BITS == 32
// Adds a relative error of 2**-28.2.
TC_TABLE real EXP_POLY[] = {
    0x1.fffffcp-2, 0x1.555492p-3, 0x1.5558b4p-5, 0x1.12399ap-7,
    0x1.6a48ccp-10,
};
// Adds a relative error of 2**-26.1.
TC_TABLE real TANH_POLY[] = {
    0x1.fffffep-1, 0x1.5554b4p-1, 0x1.5556f2p-2, 0x1.12256p-3,
    0x1.6b9ca4p-5,
};
// Adds a relative error of 2**-30.2.
TC_TABLE real LOG_POLY[] = {
    0x1.55557ap-1, 0x1.995ed6p-2, 0x1.31e08p-2,
};
// Adds a relative error of 2**-36.8.
TC_TABLE real WIDE_LOG_POLY[] = {
    0x1.999ap-2, 0x1.24527cp-2, 0x1.dfa254p-3,
};
// Adds a relative error of 2**-7.6.
TC_TABLE real CBRT_POLY[] = {
    0x1.ed97a6p-2, 0x1.7546bcp-1, -0x1.f5c1b4p-3, 0x1.2f3286p-5,
};
// Adds a relative error of 2**-27.2.
TC_TABLE real SIN_POLY[] = {
    -0x1.55554cp-3, 0x1.110ed4p-7, -0x1.9f6f22p-13, 0x1.5da83p-19,
};
// Adds a relative error of 2**-29.3.
TC_TABLE real TAN_POLY[] = {
    0x1.555562p-2, 0x1.110d1p-3, 0x1.baf394p-5, 0x1.5bafcep-6,
    0x1.6870dep-7, -0x1.04f908p-13, 0x1.25e4ccp-8,
};
// Adds a relative error of 2**-32.5.
TC_TABLE real NEAR_SIN_POLY[] = {
    -0x1.555556p-3, 0x1.111172p-7, -0x1.a056a2p-13, 0x1.7b5878p-19,
};
// Adds a relative error of 2**-32.7.
TC_TABLE real NEAR_COS_POLY[] = {
    0x1.55554ap-5, -0x1.6c0c14p-10, 0x1.99de68p-16,
};
// Adds a relative error of 2**-27.6.
TC_TABLE real ASIN_POLY[] = {
    0x1.5555c8p-3, 0x1.330204p-4, 0x1.747bb8p-5, 0x1.8c3e5p-6,
    0x1.595c6p-5,
};
// Adds a relative error of 2**-28.5.
TC_TABLE real ATAN_POLY[] = {
    -0x1.55553ep-2, 0x1.9991e4p-3, -0x1.242086p-3, 0x1.c08c4ap-4,
    -0x1.5808eep-4, 0x1.da28a6p-5, -0x1.fd7916p-6, 0x1.641c8p-7,
    -0x1.d344ecp-10,
};
// Adds a relative error of 2**-29.4.
TC_TABLE real ERF_NEAR_POLY[] = {
    0x1.06eba8p-3, -0x1.81273ep-2, 0x1.ce2ce6p-4, -0x1.b7f71ap-6,
    0x1.53f224p-8, -0x1.a3515ep-11, 0x1.4771fep-14,
};
// Adds a relative error of 2**-26.6.
TC_TABLE real ERF_FAR_POLY[] = {
    0x1.427126p-1, -0x1.a97502p-2, 0x1.1b647ep-8, 0x1.a03c06p-5,
    -0x1.e8b166p-9, -0x1.67f6d8p-8, 0x1.5c3f4cp-10, 0x1.6c4506p-16,
    -0x1.a354bep-16,
};
// Adds a relative error of 2**-28.6.
TC_TABLE real TAIL_POLY[] = {
    -0x1.b1c264p-29, 0x1.82b4bcp-3, 0x1.373e3ap-2, 0x1.8c6dbap-2,
    0x1.7dff4ap-2, 0x1.eec7c8p-3, 0x1.ee1d24p-5, -0x1.c96c64p-5,
    -0x1.ab0bap-5, 0x1.5c824p-7, 0x1.c3e7f8p-6, -0x1.5c07fep-7,
};
// Adds a relative error of 2**-25.5.
TC_TABLE real GELU_POLY[] = {
    -0x1.966a54p-1, -0x1.891a52p-2, 0x1.1c296cp-3, 0x1.2e9ed2p-2,
    0x1.43d7acp-4, -0x1.d0207ap-3, -0x1.1cb4aep-2, 0x1.5f3d6ep-6,
    0x1.31f314p-2, 0x1.75fec2p-3,
};
#else
// Adds a relative error of 2**-57.9.
TC_TABLE real EXP_POLY[] = {
    0x1.000000000000ap-1, 0x1.5555555555508p-3, 0x1.555555555074dp-5, 0x1.11111111253dep-7,
    0x1.6c16c1845385cp-10, 0x1.a01a0134942e6p-13, 0x1.a01999b6f413bp-16, 0x1.71df13161a83ep-19,
    0x1.28adb796d86e1p-22, 0x1.ad97791f8b903p-26,
};
// Adds a relative error of 2**-55.6.
TC_TABLE real TANH_POLY[] = {
    0x1.0000000000005p+0, 0x1.555555555554cp-1, 0x1.5555555552222p-2, 0x1.1111111115795p-3,
    0x1.6c16c17ee2fddp-5, 0x1.a01a0184367bep-7, 0x1.a019a77367396p-9, 0x1.71de6c090f96dp-11,
    0x1.28a1d6921caecp-13, 0x1.ae9170590302ep-16,
};
// Adds a relative error of 2**-59.5.
TC_TABLE real LOG_POLY[] = {
    0x1.5555555555592p-1, 0x1.999999997ff19p-2, 0x1.24924941e153fp-2, 0x1.c71c521453c2ap-3,
    0x1.74663ceca2a4ap-3, 0x1.39a1e8e1d0db3p-3, 0x1.2f03b91286ca6p-3,
};
// Adds a relative error of 2**-66.3.
TC_TABLE real WIDE_LOG_POLY[] = {
    0x1.9999999999b3p-2, 0x1.2492492457d6dp-2, 0x1.c71c722d64b02p-3, 0x1.745ce9e3f70b6p-3,
    0x1.3b1eebeefde5ap-3, 0x1.0f7fec161890cp-3, 0x1.0e429634f34a4p-3,
};
// Adds a relative error of 2**-11.8.
TC_TABLE real CBRT_POLY[] = {
    0x1.9256eed3f3eecp-2, 0x1.31fde9151b8a4p+0, -0x1.19c9b8b31bca3p+0, 0x1.8ae5996dd8283p-1,
    -0x1.4dc28b592aa2ap-2, 0x1.2e92363b2aaa8p-4, -0x1.c24de41fd4256p-8,
};
// Adds a relative error of 2**-61.6.
TC_TABLE real SIN_POLY[] = {
    -0x1.5555555555555p-3, 0x1.11111111110c8p-7, -0x1.a01a01a014d6fp-13, 0x1.71de3a52a0b16p-19,
    -0x1.ae6454d4745ebp-26, 0x1.6123cd07421fcp-33, -0x1.ae438472761d7p-41, 0x1.8832a891583abp-49,
};
// Adds a relative error of 2**-60.0.
TC_TABLE real TAN_POLY[] = {
    0x1.555555555555dp-2, 0x1.11111111106ddp-3, 0x1.ba1ba1bab238dp-5, 0x1.664f485fc59e5p-6,
    0x1.226e3a2f805edp-7, 0x1.d6d2f4b638ab9p-9, 0x1.7db0d9114175bp-10, 0x1.34c31b6eaa2f8p-11,
    0x1.fecb8c6ed0882p-13, 0x1.607064af7139ap-14, 0x1.16640911d7d11p-14, -0x1.9c27d942a854ap-16,
    0x1.908b1431bd524p-15, -0x1.8fe5a6c328b64p-16, 0x1.458978a9ef992p-17,
};
// Adds a relative error of 2**-63.2.
TC_TABLE real NEAR_SIN_POLY[] = {
    -0x1.5555555555555p-3, 0x1.1111111111068p-7, -0x1.a01a019ffe08bp-13, 0x1.71de3a332c235p-19,
    -0x1.ae642b9921f34p-26, 0x1.610939ffe4a3dp-33, -0x1.9fb66d3b73afcp-41,
};
// Adds a relative error of 2**-63.9.
TC_TABLE real NEAR_COS_POLY[] = {
    0x1.555555555554bp-5, -0x1.6c16c16c15015p-10, 0x1.a01a019c8f255p-16, -0x1.27e4f7f19161p-22,
    0x1.1ee9dbcf13f39p-29, -0x1.8fa68496e08fcp-37,
};
// Adds a relative error of 2**-55.9.
TC_TABLE real ASIN_POLY[] = {
    0x1.555555555539p-3, 0x1.333333336e825p-4, 0x1.6db6db4278e9bp-5, 0x1.f1c72c398cf94p-6,
    0x1.6e89f43025127p-6, 0x1.1c6be2b4a656fp-6, 0x1.c6fdaad3cbcdcp-7, 0x1.8ec39e47314f7p-7,
    0x1.abc98bb6f7c74p-8, 0x1.3ff8dd1468867p-6, -0x1.09da118242bb2p-6, 0x1.056fe4b4368d8p-5,
};
// Adds a relative error of 2**-57.6.
TC_TABLE real ATAN_POLY[] = {
    -0x1.5555555555526p-2, 0x1.99999999955b1p-3, -0x1.249249237f4aap-3, 0x1.c71c717fcc619p-4,
    -0x1.745d11ae3ff0ep-4, 0x1.3b136697dd73ep-4, -0x1.110e51151f21bp-4, 0x1.e1bba5a187b42p-5,
    -0x1.ae5e6f6220c91p-5, 0x1.82dacc9ddbbfap-5, -0x1.59a3e355b2566p-5, 0x1.2c2e25d23e678p-5,
    -0x1.e9f963d3e594bp-6, 0x1.683bfd809597p-6, -0x1.c78e5428903a7p-7, 0x1.d7b719d50dfd4p-8,
    -0x1.7a37842199782p-9, 0x1.b3f7dfe9bb35ep-11, -0x1.3f33ca32455d9p-13, 0x1.bbe99ea65d304p-17,
};
// Adds a relative error of 2**-56.0.
TC_TABLE real ERF_NEAR_POLY[] = {
    0x1.06eba8214db68p-3, -0x1.812746b03799dp-2, 0x1.ce2f21a03f87fp-4, -0x1.b82ce311a7996p-6,
    0x1.565bccee7a419p-8, -0x1.c02daea36038fp-11, 0x1.f9a2945d48b2p-14, -0x1.f4c80322b541bp-17,
    0x1.b969578ea327ap-20, -0x1.5b7e483522259p-23, 0x1.d36ebcd1b3c64p-27, -0x1.a0cc1d9a08e19p-31,
};
// Adds a relative error of 2**-54.3.
TC_TABLE real ERF_FAR_POLY[] = {
    0x1.427126547746ep-1, -0x1.a974fbfa9bf2cp-2, 0x1.1ad5cbadc4092p-8, 0x1.a0e537ac27372p-5,
    -0x1.082c9c33df682p-8, -0x1.43259e7dc2cebp-8, 0x1.974474c9600f3p-11, 0x1.367b329045f96p-12,
    -0x1.33b87ac36068ap-14, -0x1.40c0572705b06p-17, 0x1.efa03d048874fp-19, 0x1.b5f8594c8407bp-23,
    -0x1.a239eb13570a6p-24, -0x1.fe7723ac7eb2dp-26, 0x1.8784e3ba0b8aep-27, -0x1.18360f48a71f7p-31,
    -0x1.6384b826c3b2p-32, 0x1.36f09dffe9204p-34, -0x1.b49f522594c04p-38, 0x1.dfe52b9492f7p-43,
};
// Adds a relative error of 2**-59.0.
TC_TABLE real TAIL_POLY[] = {
    -0x1.ab1ee5407e1fcp-58, 0x1.82b4bb8c94dcep-3, 0x1.373e3a893c28ap-2, 0x1.8c6dbf2cfc2b4p-2,
    0x1.7dff2bff683cdp-2, 0x1.eec4cc3e4d3ccp-3, 0x1.ee276104723dep-5, -0x1.c81719d573672p-5,
    -0x1.ab825fbe0daa8p-5, 0x1.17a4ae55d9419p-7, 0x1.e4a424b3dd5cap-6, -0x1.001e975c9f226p-11,
    -0x1.26d08b487acbep-6, 0x1.80b6b3180f8b9p-11, 0x1.8d49b949a8cdcp-7, -0x1.51f243dda373ep-9,
    -0x1.122af9e77595fp-7, 0x1.236bacf4856b3p-8, 0x1.4c68b5d78b5c8p-8, -0x1.6ce7aa7166823p-8,
    -0x1.c6e23f4628499p-10, 0x1.4c246bd74a7eap-8, -0x1.010deb95c0e56p-10, -0x1.4fb46ec671438p-9,
    0x1.7f4bcb4ce71d3p-10,
};
// Adds a relative error of 2**-53.2.
TC_TABLE real GELU_POLY[] = {
    -0x1.966a53310f169p-1, -0x1.891a1a3118a89p-2, 0x1.1c251ab930592p-3, 0x1.2e86f22903ce6p-2,
    0x1.45bd4972825f9p-4, -0x1.ca6dbea8246f7p-3, -0x1.250710400611p-2, -0x1.f56db1f619ccbp-7,
    0x1.620b479b868p-2, 0x1.a61266679f33dp-2, 0x1.2ddfa6260b647p-6, -0x1.1cf641a6849a8p-1,
    -0x1.7e7151540c6d5p-1, -0x1.80ed3bef8d236p-3, 0x1.aca7a42255ccap-1, 0x1.6f04bfe91e36bp+0,
    0x1.ac183c740c9e9p-1, -0x1.612c0d326131dp-1, -0x1.31351d341395bp+1, -0x1.ea19dd3870b47p+1,
    -0x1.a74e3cec66a5ap+0, 0x1.f3c77118089c2p+2, 0x1.6f7e881e9cebep+3, -0x1.3f4d2419294cfp+2,
    -0x1.eba94890d1b38p+3, -0x1.55dbb7eb6b205p-4, 0x1.c3d20a54f9897p+2,
};
#endif

// The bits of 1 / (2 pi), after one word of zeros, and of pi / 4.
TC_TABLE uint64_t TURN_BITS[] = {
    0x0000000000000000, 0x28be60db9391054a, 0x7f09d5f47d4d3770, 0x36d8a5664f10e410,
    0x7f9458eaf7aef158, 0x6dc91b8e909374b8, 0x01924bba82746487, 0x3f877ac72c4a69cf,
    0xba208d7d4baed121, 0x3a671c09ad17df90, 0x4e64758e60d4ce7d, 0x272117e2ef7e4a0e,
    0xc7fe25fff7816603, 0xfbcbc462d6829b47, 0xdb4d9fb3c9f2c26d, 0xd3d18fd9a797fa8b,
    0x5d49eeb1faf97c5e, 0xcf41ce7de294a4ba, 0x9afed7ec47e35742, 0x1580cc11bf1edaea,
};
TC_TABLE uint64_t QUARTER_PI_BITS[] = {
    0xc90fdaa22168c234, 0xc4c6628b80dc1cd1,
};
