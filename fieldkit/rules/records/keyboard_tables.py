"""What each key types in each layout: alone, with Shift and with AltGr. A space is no character.

Written by packaging/keyboards.py from xkeyboard-config (MIT licence). Do not edit.
"""

LAYOUTS = {
    "US": (
        "`1234567890-=qwertyuiop[]asdfghjkl;'zxcvbnm,./\\",
        '~!@#$%^&*()_+QWERTYUIOP{}ASDFGHJKL:"ZXCVBNM<>?|',
        "                                               ",
    ),
    "UK": (
        "`1234567890-=qwertyuiop[]asdfghjkl;'zxcvbnm,./#",
        '¬!"£$%^&*()_+QWERTYUIOP{}ASDFGHJKL:@ZXCVBNM<>?~',
        "|¹²³€½¾{[]}\\ @ſe¶ŧ←↓→øþ¨~æßðđŋħ ĸł´^«»¢„“”µ•· `",
    ),
    "German": (
        "^1234567890ß´qwertzuiopü+asdfghjklöäyxcvbnm,.-#",
        "°!\"§$%&/()=?`QWERTZUIOPÜ*ASDFGHJKLÖÄYXCVBNM;:_'",
        "′¹²³¼½¬{[]}\\ @ſ€¶ŧ←↓→øþ¨~æſðđŋħ ĸł ^»«¢„“”µ·…–’",
    ),
    "French": (
        "²&é\"'(-è_çà)=azertyuiop^$qsdfghjklmùwxcvbn,;:!*",
        "~1234567890°+AZERTYUIOP¨£QSDFGHJKLM%WXCVBN?./§µ",
        "¬¹~#{[|`\\^@]}æ«€¶ŧ←↓→øþ¨¤@ßðđŋħ ĸłµ^ł»¢„“”´•· `",
    ),
    "Swiss": (
        "§1234567890'^qwertzuiopü¨asdfghjklöäyxcvbnm,.-$",
        '°+"*ç%&/()=?`QWERTZUIOPè!ASDFGHJKLéàYXCVBNM;:_£',
        "¬|@#¼½¬|¢]}´~@ſ€¶ŧ←↓→œþ[]æßðđŋħ ĸł´{«»¢„“”µ•· }",
    ),
    "Spanish": (
        "º1234567890'¡qwertyuiop`+asdfghjklñ´zxcvbnm,.-ç",
        'ª!"·$%&/()=?¿QWERTYUIOP^*ASDFGHJKLÑ¨ZXCVBNM;:_Ç',
        "\\|@#~½¬{[]}\\ @ſ€¶ŧ←↓→øþ[]æßðđŋħ ĸł~{«»¢„“”µ•· }",
    ),
    "Swedish/Finnish": (
        "§1234567890+´qwertyuiopå¨asdfghjklöäzxcvbnm,.-'",
        '½!"#¤%&/()=?`QWERTYUIOPÅ^ASDFGHJKLÖÄZXCVBNM;:_*',
        "¶¡@£$€¥{[]}\\±@ſ€®þ←↓→œþ¨~ªßðđŋħ ĸłøæ«»©„“”µ · ´",
    ),
    "Norwegian": (
        "|1234567890+\\qwertyuiopå¨asdfghjkløæzxcvbnm,.-'",
        '§!"#¤%&/()=?`QWERTYUIOPÅ^ASDFGHJKLØÆZXCVBNM;:_*',
        "¦¡@£$½¥{[]}±´@ſ€®þ←↓→œπ¨~ªßðđŋħ ĸł´^«»©„“”µ …– ",
    ),
    "Danish": (
        "½1234567890+´qwertyuiopå¨asdfghjklæøzxcvbnm,.-'",
        '§!"#¤%&/()=?`QWERTYUIOPÅ^ASDFGHJKLÆØZXCVBNM;:_*',
        "¾¡@£$½¥{[]}±|@ſ€®þ←↓→œþ¨~ªßðđŋħ ĸł´^«»©„“”µ ·  ",
    ),
    "Russian": (
        "ё1234567890-=йцукенгшщзхъфывапролджэячсмитьбю.\\",
        'Ё!"№;%:?*()_+ЙЦУКЕНГШЩЗХЪФЫВАПРОЛДЖЭЯЧСМИТЬБЮ,/',
        "        ₽                                      ",
    ),
    "Italian": (
        "\\1234567890'ìqwertyuiopè+asdfghjklòàzxcvbnm,.-ù",
        '|!"£$%&/()=?^QWERTYUIOPé*ASDFGHJKLç°ZXCVBNM;:_§',
        "¬¹²³¼½¬{[]}`~@ſ€¶ŧ←↓→øþ[]æßðđŋħ ĸł@#«»¢“”ñµ´· `",
    ),
    "Belgian": (
        "²&é\"'(§è!çà)-azertyuiop^$qsdfghjklmùwxcvbn,;:=µ",
        "³1234567890°_AZERTYUIOP¨*QSDFGHJKLM%WXCVBN?./+£",
        "¬|@#¼½^{[{}\\ @ſ€¶ŧ←↓→œþ[]æßðđŋħ ĸł´´«»¢„“” •·~`",
    ),
    "Portuguese": (
        "\\1234567890'«qwertyuiop+´asdfghjklçºzxcvbnm,.-~",
        '|!"#$%&/()=?»QWERTYUIOP*`ASDFGHJKLÇªZXCVBNM;:_^',
        "¬¹@£§½¬{[]}\\ @ſ€¶ŧ←↓→øþ¨~æßðđŋħ ĸł´^«»¢„“”µ•· `",
    ),
    "Czech": (
        ";+ěščřžýáíé=´qwertzuiopú)asdfghjklů§yxcvbnm,.-¨",
        " 1234567890% QWERTZUIOP/(ASDFGHJKL\"!YXCVBNM?:_'",
        "`!@#$%^&*{}\\ \\|€¶ŧ←↓→øþ[]~đĐ[]`'łŁ$'°#&@{}^<>*\\",
    ),
    "Hungarian": (
        "0123456789öüóqwertzuiopőúasdfghjkléáyxcvbnm,.-ű",
        "§'\"+!%/=()ÖÜÓQWERTZUIOPŐÚASDFGHJKLÉÁYXCVBNM?:_Ű",
        "¬~ ^   ` ´ ¨ \\|Ä¶ŧ–€Í„”÷×äđĐ[]ħíłŁ$ß>#&@{}<;>*¤",
    ),
    "Turkish": (
        '"1234567890*-qwertyuıopğüasdfghjklşizxcvbnmöç.,',
        "é!'^+%&/()=?_QWERTYUIOPĞÜASDFGHJKLŞİZXCVBNMÖÇ:;",
        "<>£#$½¾{[]}\\|@ €¶₺←ûîô ¨~âß ª     ´'«»¢„“”µ×· `",
    ),
    "Ukrainian": (
        "'1234567890-=йцукенгшщзхїфівапролджєячсмитьбю.ґ",
        'ʼ!"№;%:?*()_+ЙЦУКЕНГШЩЗХЇФІВАПРОЛДЖЄЯЧСМИТЬБЮ,Ґ',
        "́¹²§$°<>•[]—≠јџў®ёњ     ъ ы     љђ э ћ©  ™ «»/\\",
    ),
}
