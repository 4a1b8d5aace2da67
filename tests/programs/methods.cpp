// Calls a stripped library in the ways that make its functions hard to name and to count.
#include <opencv2/core/ocl.hpp>
#include <opencv2/imgproc.hpp>

int main() {
    cv::Ptr<cv::CLAHE> contrast = cv::createCLAHE();
    cv::UMat even, soft;
    for (int frame = 0; frame < 5; frame++) {
        cv::UMat input(64, 64, CV_8U, cv::Scalar(frame));
        contrast->apply(input, even);  // virtual
        for (int pass = 0; pass < 3; pass++) {
            cv::dilate(even, even, cv::Mat());  // repeated
        }
    }
    for (int frame = 0; frame < 7; frame++) {
        cv::blur(even, soft, {5, 5});  // alone
    }
    cv::ocl::finish();
}
