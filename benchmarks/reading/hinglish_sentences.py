"""Hinglish as people type it, each sentence with its Devanagari. Model-written."""

SENTENCES = (
    ("kal subah hum log station par milenge", "कल सुबह हम लोग station पर मिलेंगे"),
    ("mujhe lagta hai ki aaj baarish hogi", "मुझे लगता है कि आज बारिश होगी"),
    ("tumne abhi tak khana kyun nahi khaya?", "तुमने अभी तक खाना क्यों नहीं खाया?"),
    ("main office se nikal raha hoon, thodi der mein pahunchunga", "मैं office से निकल रहा हूँ, थोड़ी देर में पहुँचूँगा"),
    ("uski shaadi agle mahine hone wali hai", "उसकी शादी अगले महीने होने वाली है"),
    ("bachche bagiche mein khel rahe the", "बच्चे बगीचे में खेल रहे थे"),
    ("yeh kitaab maine pichhle saal kharidi thi", "यह किताब मैंने पिछले साल खरीदी थी"),
    ("agar tum chaho to hum saath chal sakte hain", "अगर तुम चाहो तो हम साथ चल सकते हैं"),
    ("sarkar ne nayi yojana ki ghoshna ki hai", "सरकार ने नई योजना की घोषणा की है"),
    ("darwaza band karo aur batti bujha do", "दरवाज़ा बंद करो और बत्ती बुझा दो"),
    ("meri maa bahut swadisht khana banati hain", "मेरी माँ बहुत स्वादिष्ट खाना बनाती हैं"),
    ("is gaon mein bijli aur paani ki samasya hai", "इस गाँव में बिजली और पानी की समस्या है"),
    ("aap chinta mat kijiye, sab theek ho jayega", "आप चिंता मत कीजिए, सब ठीक हो जाएगा"),
    ("usne mujhse kaha ki woh kal aayega", "उसने मुझसे कहा कि वो कल आएगा"),
    ("hamari team ne pehla match jeet liya", "हमारी team ने पहला match जीत लिया"),
    ("raste mein bahut bheed thi isliye der ho gayi", "रास्ते में बहुत भीड़ थी इसलिए देर हो गई"),
    ("kya aapko is baat ki jaankari thi?", "क्या आपको इस बात की जानकारी थी?"),
    ("sardiyon mein subah uthna mushkil hota hai", "सर्दियों में सुबह उठना मुश्किल होता है"),
    ("mere dost ne nayi gaadi kharidne ka faisla kiya", "मेरे दोस्त ने नई गाड़ी खरीदने का फ़ैसला किया"),
    ("padhai ke saath khel bhi zaroori hai", "पढ़ाई के साथ खेल भी ज़रूरी है"),
)

# English that names Indian people, places and things.
ENGLISH = (
    "Rahul Sharma met Priya in Mumbai.",
    "We had dal, roti and paneer tikka for dinner.",
    "The main band is to do a tour.",
    "Kal Ho Naa Ho is a film by Nikkhil Advani.",
    "Modi spoke.",
    "She practises yoga and believes in karma.",
    "Do me a favour and hum the tune.",
    "Ram Prasad Bismil wrote Sarfaroshi Ki Tamanna.",
    "Hi Ravi, ho ho ho!",
    "Namaste, I am Ananya from Pune.",
    "He is so mad.",
    "Le Mans is in France, and so is La Rochelle.",
)
