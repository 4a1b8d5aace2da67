// An OpenCV program in C++. The tests find its lines by their comments.
#include <opencv2/imgproc.hpp>

static void process(const cv::Mat &frame, cv::Mat &result) {
    cv::UMat picture, gray, blurred;
    frame.copyTo(picture);                            // upload
    cv::cvtColor(picture, gray, cv::COLOR_BGR2GRAY);  // convert
    cv::GaussianBlur(gray, blurred, {5, 5}, 0);       // blur
    blurred.copyTo(result);                           // fetch
}

int main() {
    cv::Mat frame(240, 320, CV_8UC3, cv::Scalar(10, 20, 30)), result;
    for (int n = 0; n < 8; n++) process(frame, result);
    return result.at<uchar>(5, 5) != 22;
}
